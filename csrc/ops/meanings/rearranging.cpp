// Operators that only move elements: flip, roll and padding. aten builds constant and circular
// padding from copies.

#include <ATen/WrapDimUtilsMulti.h>

#include <algorithm>

#include "ops/layout.h"
#include "ops/meanings/elementwise.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

// Up to this long, the window that an edge needs costs less for every input than two more launches.
constexpr int64_t kShortWindow = 4;

Taps copy_of(const Expression& index) { return {{index, std::nullopt}}; }

void flip(Formula& f) {
  const View self = f.view(0);
  const DimVector dims = f.option("dims")->toDimVector();
  const DimMask flipped = at::dim_list_to_bitset(c10::IntArrayRef(dims), self.dim());
  Resamplings reversals;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    const int64_t last = self.sizes[dim] - 1;
    if (!flipped[dim] || last <= 0) continue;
    reversals.push_back({dim, [last](Expression output) { return copy_of(-output + last); }});
  }
  const DimVector strides = strides_like(f.tensor(0), c10::MemoryFormat::Preserve);
  resample(f, self, f.result(0, self.dtype, self.sizes, strides), reversals);
}

void rotate(Formula& f, const View& input, const View& output, c10::IntArrayRef shifts) {
  Resamplings rotations;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    const int64_t size = input.sizes[dim];
    const int64_t shift = ((shifts[dim] % size) + size) % size;
    if (shift == 0) continue;
    rotations.push_back({dim, [size, shift](Expression index) {
                           const Expression source = index - shift;
                           return copy_of(source.where(source.is("ge", 0), source + size));
                         }});
  }
  resample(f, input, output, rotations);
}

void roll(Formula& f) {
  View self = f.view(0);
  const DimVector shifts = f.option("shifts")->toDimVector();
  const DimVector dims = f.option("dims")->toDimVector();
  const bool flattens = dims.empty() && shifts.size() == 1;
  f.check(!shifts.empty(), "`shifts` required");
  f.check(flattens || shifts.size() == dims.size(),
          "shifts and dimensions must align. shifts: ", shifts.size(), ", dims: ", dims.size());
  const View result = f.result(0, self.dtype, self.sizes);
  if (self.numel() == 0) return f.walk(self.sizes);
  if (flattens) {
    if (!f.tensor(0).is_contiguous()) {
      const View packed = f.temporary(self.dtype, self.sizes);
      resample(f, self, packed, {});
      self = packed;
    }
    return rotate(f, self.as_strided({self.numel()}, {1}), result.as_strided({self.numel()}, {1}),
                  shifts);
  }
  DimVector totals(self.dim());
  for (size_t place = 0; place < dims.size(); ++place) {
    const int64_t dim = c10::maybe_wrap_dim(dims[place], self.dim(), /*wrap_scalar=*/false);
    totals[dim] += shifts[place] % self.sizes[dim];
  }
  rotate(f, self, result, totals);
}

// One dim's padding. A side that is negative crops.
struct Pad {
  int64_t dim;
  int64_t size;
  int64_t before;
  int64_t after;

  [[nodiscard]] int64_t padded() const { return before + size + after; }
};

//   outputs  2 1|0 1 2 3|2 1     An input is read in its own place, and in a mirror at each end.
Resampling reflection(const Pad& pad) {
  const int64_t last = pad.size - 1;
  return {.dim = pad.dim,
          .taps =
              [=](Expression output) {
                return copy_of(-((output - pad.before).apply("abs") - last).apply("abs") + last);
              },
          .reader =
              [=](Expression input, Expression place) {
                const Expression mirror = (place - 1) * last;
                const Expression image = mirror + mirror - input + pad.before;
                return (input + pad.before)
                    .where(place.is("eq", 0), image.where(input.is("ne", mirror), -1));
              },
          .stretches = {{0, pad.size, 3}}};
}

//   outputs  0 0|0 1 2 3|3 3     Only the two ends have more than one reader.
Resampling replication(const Pad& pad) {
  const int64_t last = pad.size - 1;
  const int64_t before = std::max<int64_t>(pad.before, 0);
  const int64_t after = std::max<int64_t>(pad.after, 0);
  const int64_t window = last == 0 ? pad.padded() : std::max(before, after) + 1;
  return {.dim = pad.dim,
          .taps = [=](Expression output) { return copy_of(clamped(output - pad.before, 0, last)); },
          .reader =
              [=](Expression input, Expression place) {
                return (input + pad.before).apply("maximum", 0).where(input.is("gt", 0), 0) + place;
              },
          .stretches = last == 0 || window <= kShortWindow
                           ? Stretches{{0, pad.size, window}}
                           : Stretches{{0, 1, before + 1}, {1, last - 1, 1}, {last, 1, after + 1}}};
}

struct Padding {
  DimVector sizes;  // once padded
  Resamplings dims;
};

template <int kDims>
Padding padding_of(Formula& f, const View& self) {
  const DimVector amounts = f.option("padding")->toDimVector();
  f.check(std::ssize(amounts) == int64_t{2} * kDims, "padding size is expected to be ", 2 * kDims,
          ", but got: ", amounts.size());
  const int64_t batch_dims = self.dim() - kDims - 1;
  f.check((batch_dims == 0 || batch_dims == 1) &&
              std::count(self.sizes.begin() + batch_dims, self.sizes.end(), 0) == 0,
          "Expected ", kDims + 1, "D or ", kDims + 2,
          "D (batch mode) tensor with possibly 0 batch size and other non-zero dimensions for "
          "input, but got: ",
          c10::IntArrayRef(self.sizes));
  const bool reflects = f.name().starts_with("reflection");
  Padding padding{.sizes = self.sizes};
  int vanished = 0;
  for (int64_t pair = 0; pair < kDims; ++pair) {
    const int64_t dim = self.dim() - 1 - pair;
    const Pad pad{dim, self.sizes[dim], amounts[2 * pair], amounts[(2 * pair) + 1]};
    f.check(
        !reflects || std::max(pad.before, pad.after) < pad.size,
        "Padding size should be less than the corresponding input dimension, but got: padding (",
        pad.before, ", ", pad.after, ") at dimension ", dim, " of input ",
        c10::IntArrayRef(self.sizes));
    if (std::min(pad.before, pad.after) < -2 * pad.size) f.refuse("it crops far past the tensor");
    padding.sizes[dim] = pad.padded();
    vanished += pad.padded() < 1 ? 1 : 0;
    if (pad.before != 0 || pad.after != 0)
      padding.dims.push_back(reflects ? reflection(pad) : replication(pad));
  }
  f.check(vanished < kDims, "an input of shape ", c10::IntArrayRef(self.sizes),
          " is too small for the padding ", c10::IntArrayRef(amounts));
  if (vanished > 0) f.refuse("it crops a dim away");
  f.set_out_dtype(Formula::OutDtype::kSame);
  return padding;
}

template <int kDims>
void pad(Formula& f) {
  const View self = f.view(0);
  const Padding padding = padding_of<kDims>(f, self);
  f.require(self.dtype, ~kBools);
  resample(f, self, f.result(0, self.dtype, padding.sizes), padding.dims);
}

template <int kDims>
void pad_backward(Formula& f) {
  const View gradient = f.view(0);
  const View self = f.view(1);
  const Padding padding = padding_of<kDims>(f, self);
  f.check(gradient.sizes == padding.sizes && gradient.dtype == self.dtype, "expected a '",
          self.dtype, "' grad_output of shape ", c10::IntArrayRef(padding.sizes), ", but got '",
          gradient.dtype, "' and ", c10::IntArrayRef(gradient.sizes));
  f.require(self.dtype, kReals | kComplexes);
  resample_backward(f, gradient, f.result(0, self.dtype, self.sizes), padding.dims);
}

}  // namespace

Rows rearranging_rows() {
  return {
      {"flip", "default", flip, kOnVulkan, kMixes},
      {"roll", "default", roll, kOnVulkan, kMixes},
      {"reflection_pad1d", kTensors, pad<1>, kOnVulkan, kMixes},
      {"reflection_pad2d", kTensors, pad<2>, kOnVulkan, kMixes},
      {"reflection_pad3d", kTensors, pad<3>, kOnVulkan, kMixes},
      {"replication_pad1d", kTensors, pad<1>, kOnVulkan, kMixes},
      {"replication_pad2d", kTensors, pad<2>, kOnVulkan, kMixes},
      {"replication_pad3d", kTensors, pad<3>, kOnVulkan, kMixes},
      {"reflection_pad1d_backward", kGradients, pad_backward<1>, kOnVulkan, kMixes},
      {"reflection_pad2d_backward", kGradients, pad_backward<2>, kOnVulkan, kMixes},
      {"reflection_pad3d_backward", kGradients, pad_backward<3>, kOnVulkan, kMixes},
      {"replication_pad1d_backward", kGradients, pad_backward<1>, kOnVulkan, kMixes},
      {"replication_pad2d_backward", kGradients, pad_backward<2>, kOnVulkan, kMixes},
      {"replication_pad3d_backward", kGradients, pad_backward<3>, kOnVulkan, kMixes},
  };
}

}  // namespace tk
