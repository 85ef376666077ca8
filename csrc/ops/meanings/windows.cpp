// Sliding windows laid side by side, and added up again where they overlap.
//
//   padded input   0 1 2 3 4 5 6      Tap t of window w lies at w * stride + t * dilation.
//   window 0       0   1   2
//   window 1           0   1   2

#include <algorithm>
#include <numeric>

#include "engine/space.h"
#include "ops/meanings/elementwise.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

struct Slide {
  int64_t length;  // of the input
  int64_t taps;
  int64_t stride;
  int64_t dilation = 1;
  int64_t padding = 0;

  [[nodiscard]] int64_t span() const { return ((taps - 1) * dilation) + 1; }
  [[nodiscard]] int64_t padded() const { return length + (2 * padding); }
  [[nodiscard]] int64_t windows() const { return ((padded() - span()) / stride) + 1; }
  [[nodiscard]] int64_t extent() const { return std::max({padded(), stride, dilation}); }

  // An input looks for its readers among the windows that span it, or among the taps if those are
  // fewer.
  [[nodiscard]] int64_t candidates() const {
    return std::min({ceil_div(span(), stride), windows(), taps});
  }
};

struct Reader {
  Expression window;  // in range, as is the tap, even if it does not read the input
  Expression tap;
  Expression reads;
};

Reader reader_of(Formula& f, const Slide& slide, int64_t input_dim, int64_t candidate_dim) {
  const Expression at = count_along(f, input_dim, slide.extent()) + slide.padding;
  const Expression candidate = count_along(f, candidate_dim, slide.extent());
  const int64_t last_window = slide.windows() - 1;
  const bool by_tap = slide.candidates() == slide.taps;
  const Expression window =
      by_tap ? (at - (candidate * slide.dilation)).apply("div_trunc", slide.stride)
             : at.apply("div_trunc", slide.stride).apply("minimum", last_window) - candidate;
  const Expression tap =
      by_tap ? candidate : (at - (window * slide.stride)).apply("div_trunc", slide.dilation);
  const Expression meets = ((window * slide.stride) + (tap * slide.dilation)).is("eq", at);
  return {clamped(window, 0, last_window), clamped(tap, 0, slide.taps - 1),
          meets.apply("bitwise_and", is_within(window, slide.windows()))
              .apply("bitwise_and", is_within(tap, slide.taps))};
}

// Adds up windows into `result`, whose dims from `first` on are those that they slide along. In
// `windows` the dims of the taps come first, and then those of the result.
void add_windows(Formula& f, const View& windows, const View& result, int64_t first,
                 c10::ArrayRef<Slide> slides) {
  const int64_t count = std::ssize(slides);
  DimVector sizes;
  DimMask candidates;
  for (const Slide& slide : slides) {
    candidates.set(sizes.size());
    sizes.push_back(slide.candidates());
  }
  sizes.append(result.sizes);
  f.walk(sizes, candidates);
  c10::SmallVector<Place, 4> places;
  std::optional<Expression> reads;
  for (int64_t which = 0; which < count; ++which) {
    const Reader reader = reader_of(f, slides[which], count + first + which, which);
    places.append({{which, reader.tap}, {count + first + which, reader.window}});
    reads = reads ? reads->apply("bitwise_and", reader.reads) : reader.reads;
  }
  const Expression term = load_at(f, windows, places).where(reads.value(), 0);
  f.write(result, term.reduce(windows.dtype == at::kBool ? Reducer::kMaximum : Reducer::kSum));
}

void unfold_backward(Formula& f) {
  View gradient = f.view(0);
  const DimVector sizes = f.option("input_sizes")->toDimVector();
  const int64_t rank = std::ssize(sizes);
  const int64_t dim = c10::maybe_wrap_dim(f.option("dim")->toInt(), rank);
  View result = f.result(0, gradient.dtype, sizes);
  if (rank == 0) {
    result = result.unsqueeze(DimMask().set(0), 1);
    gradient = gradient.unsqueeze(DimMask().set(0), gradient.dim() + 1);
  }
  const Slide slide{result.sizes[dim], f.option("size")->toInt(), f.option("step")->toInt()};
  if (slide.stride <= 0 || slide.taps < 0 || slide.taps > slide.length)
    f.refuse("unfold() makes no such windows");
  DimVector expected = result.sizes;
  expected[dim] = slide.windows();
  expected.push_back(slide.taps);
  if (gradient.sizes != expected) f.refuse("the gradient does not have the windows' shape");
  DimVector taps_first(gradient.dim());
  std::iota(taps_first.begin(), taps_first.end() - 1, 1);
  add_windows(f, gradient.along(taps_first, gradient.dim()), result, dim, {slide});
}

// Over the last two dims of `image`.
std::array<Slide, 2> slides_over(const Formula& f, c10::IntArrayRef image) {
  const auto pair = [&](std::string_view name, int64_t least) {
    DimVector values = f.option(name)->toDimVector();
    f.check(values.size() == 2 && std::ranges::min(values) >= least, name,
            " must be two numbers of at least ", least, ", but got ", c10::IntArrayRef(values));
    return values;
  };
  const DimVector taps = pair("kernel_size", 1);
  const DimVector strides = pair("stride", 1);
  const DimVector dilations = pair("dilation", 1);
  const DimVector paddings = pair("padding", 0);
  std::array<Slide, 2> slides{};
  for (const int dim : {0, 1}) {
    const Slide& slide = slides.at(dim) = {image[image.size() - 2 + dim], taps[dim], strides[dim],
                                           dilations[dim], paddings[dim]};
    f.check(slide.span() <= slide.padded(), "a window that spans ", slide.span(),
            " does not fit a padded size of ", slide.padded());
  }
  return slides;
}

// The first argument, which may lack a batch dim and has `dims` others.
View read_batch(Formula& f, int64_t dims) {
  const View self = f.view(0);
  const int64_t batch_dims = self.dim() - dims;
  f.check((batch_dims == 0 || batch_dims == 1) &&
              std::count(self.sizes.begin() + batch_dims, self.sizes.end(), 0) == 0,
          "Expected ", dims, "D or ", dims + 1,
          "D (batch mode) tensor with possibly 0 batch size and other non-zero dimensions for "
          "input, but got: ",
          c10::IntArrayRef(self.sizes));
  f.require(self.dtype, ~kIntegers);
  f.set_out_dtype(Formula::OutDtype::kSame);
  return self;
}

// [batch, channels * taps, windows] as [taps, taps, batch, channels, windows, windows].
View as_windows(const View& columns, const std::array<Slide, 2>& slides) {
  const auto [down, across] = slides;
  const int64_t dim = columns.dim() - 2;
  const View split =
      columns.unflatten(dim + 1, {down.windows(), across.windows()})
          .unflatten(dim, {columns.sizes[dim] / (down.taps * across.taps), down.taps, across.taps});
  return dim == 0 ? split.along({2, 0, 1, 3, 4}, 5) : split.along({2, 3, 0, 1, 4, 5}, 6);
}

void im2col(Formula& f) {
  const View image = read_batch(f, 3);
  const std::array<Slide, 2> slides = slides_over(f, image.sizes);
  const int64_t first = image.dim() - 2;
  DimVector sizes(image.sizes.begin(), image.sizes.begin() + first);
  sizes.back() *= slides[0].taps * slides[1].taps;
  sizes.push_back(slides[0].windows() * slides[1].windows());
  const View windows = as_windows(f.result(0, image.dtype, sizes), slides);
  f.walk(windows.sizes);
  c10::SmallVector<Place, 2> places;
  c10::SmallVector<Expression, 2> inside;
  for (const int which : {0, 1}) {
    const Slide& slide = slides.at(which);
    const Expression at = (count_along(f, 2 + first + which, slide.extent()) * slide.stride) +
                          (count_along(f, which, slide.extent()) * slide.dilation) - slide.padding;
    places.push_back({first + which, clamped(at, 0, slide.length - 1)});
    inside.push_back(is_within(at, slide.length));
  }
  f.write(windows, load_at(f, image, places).where(inside[0].apply("bitwise_and", inside[1]), 0));
}

void col2im(Formula& f) {
  const View columns = read_batch(f, 2);
  const DimVector plane = f.option("output_size")->toDimVector();
  f.check(plane.size() == 2 && std::ranges::min(plane) > 0,
          "output_size must be two positive numbers, but got ", c10::IntArrayRef(plane));
  const std::array<Slide, 2> slides = slides_over(f, plane);
  const int64_t taps = slides[0].taps * slides[1].taps;
  const int64_t windows = slides[0].windows() * slides[1].windows();
  DimVector sizes(columns.sizes.begin(), columns.sizes.end() - 1);
  f.check(sizes.back() % taps == 0 && columns.sizes.back() == windows,
          "expected an input whose last two sizes are a multiple of ", taps, " and ", windows,
          ", but got ", c10::IntArrayRef(columns.sizes));
  sizes.back() /= taps;
  sizes.append(plane);
  add_windows(f, as_windows(columns, slides), f.result(0, columns.dtype, sizes), columns.dim() - 1,
              slides);
}

}  // namespace

Rows window_rows() {
  return {
      {"unfold_backward", "default", unfold_backward, kOnVulkan, kMixes},
      {"im2col", kTensors, im2col, kOnVulkan, kMixes},
      {"col2im", kTensors, col2im, kOnVulkan, kMixes},
  };
}

}  // namespace tk
