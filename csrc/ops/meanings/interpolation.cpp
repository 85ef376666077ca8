// The upsample_ operators, which also shrink, in any number of dims.

#include <algorithm>
#include <cmath>

#include "ops/layout.h"
#include "ops/meanings/antialias.h"
#include "ops/meanings/resample.h"
#include "ops/meanings/sections.h"

namespace tk {
namespace {

enum class Mode : uint8_t { kNearest, kNearestExact, kLinear, kCubic };
using enum Mode;

constexpr bool is_nearest(Mode mode) { return mode == kNearest || mode == kNearestExact; }

// Along one dim, output o lies at scale * (o + output_centre) - input_centre among the inputs. That
// is rounded as PyTorch rounds it, in `real`, since the nearest input may hang on the last bit.
struct Grid {
  Mode mode;
  ScalarType real;
  int64_t inputs;
  int64_t outputs;
  double scale = 0;
  double output_centre = 0;
  double input_centre = 0;

  // The taps, counted from the input at or before the output.
  [[nodiscard]] int first_tap() const { return mode == kCubic ? -1 : 0; }
  [[nodiscard]] int last_tap() const { return mode == kCubic ? 2 : mode == kLinear ? 1 : 0; }

  [[nodiscard]] Taps taps(const Expression& output) const {
    Expression position = output.to(real) + output_centre;
    position =
        is_nearest(mode) ? position * scale : position.apply("multiply_add", scale, -input_centre);
    // The upper bound only keeps a wild scale from overflowing an index.
    position = clamped(position, first_tap(), 2 * (inputs + 1));
    const Expression below = position.apply("floor");
    const Expression base = below.to(output.dtype());
    const auto input = [&](int tap) {
      return clamped(tap == 0 ? base : base + tap, 0, inputs - 1);
    };
    if (is_nearest(mode)) return {{input(0), std::nullopt}};
    const Expression past = position - below;
    const Expression rest = -past + 1;
    if (mode == kLinear) return {{input(0), rest}, {input(1), past}};
    constexpr Cubic kFilter;
    return {{input(-1), kFilter.far(past + 1)},
            {input(0), kFilter.near(past)},
            {input(1), kFilter.near(rest)},
            {input(2), kFilter.far(rest + 1)}};
  }

  // Outputs for each input. More than all of them would make no difference.
  [[nodiscard]] double density() const { return std::min(1 / scale, static_cast<double>(outputs)); }

  // In outputs, the most that eight roundings can move a window's end: the five that find it, and
  // the three in an output's position.
  [[nodiscard]] double slack() const {
    return (real == at::kDouble ? 0x1p-50 : 0x1p-21) *
           (static_cast<double>(outputs) + (3 * density()));
  }

  [[nodiscard]] Expression first_reader(const Expression& input) const {
    const double shift = ((input_centre - last_tap()) * density()) - output_centre - slack();
    const Expression start = input.to(real).apply("multiply_add", density(), shift);
    return clamped(start, 0, outputs).apply("ceil").to(input.dtype());
  }

  // A scale need not fit the sizes. Then most inputs may have no reader, or the last one most.
  [[nodiscard]] Stretches stretches() const {
    const double span = ((last_tap() - first_tap() + 1) * density()) + (3 * slack());
    const int64_t window = std::min(static_cast<int64_t>(span) + 1, outputs);
    const double end = (scale * (static_cast<double>(outputs - 1) + output_centre)) - input_centre;
    if (end >= static_cast<double>(inputs))
      return {{0, inputs - 1, window}, {inputs - 1, 1, outputs}};
    const int64_t read = static_cast<int64_t>(end * (1 + 0x1p-20)) + last_tap() + 2;
    if (2 * read < inputs) return {{0, read, window}, {read, inputs - read, 0}};
    return {{0, inputs, window}};
  }
};

Grid grid_of(const Formula& f, Mode mode, int64_t inputs, int64_t outputs, double factor) {
  const bool in_double = f.dtype(0) == at::kDouble && !is_nearest(mode);
  Grid grid{mode, in_double ? at::kDouble : at::kFloat, inputs, outputs};
  const auto rounded = [&](auto number) {
    return in_double ? static_cast<double>(number) : static_cast<float>(number);
  };
  if (f.option("align_corners", false)) {
    grid.scale = outputs > 1 ? rounded(rounded(inputs - 1) / rounded(outputs - 1)) : 0;
    return grid;
  }
  grid.scale = rounded(factor > 0 ? 1 / factor : rounded(inputs) / rounded(outputs));
  grid.output_centre = mode == kNearest ? 0 : 0.5;
  grid.input_centre = is_nearest(mode) ? 0 : 0.5;
  return grid;
}

// The shape of the result of interpolating an input of shape `sizes`.
DimVector interpolated(const Formula& f, int dims, c10::IntArrayRef sizes) {
  const DimVector wanted = f.option("output_size")->toDimVector();
  f.check(std::ssize(wanted) == dims, "It is expected output_size equals to ", dims,
          ", but got size ", wanted.size());
  f.check(std::ssize(sizes) == dims + 2, "It is expected input_size equals to ", dims + 2,
          ", but got size ", sizes.size());
  f.check(std::ranges::min(sizes.slice(2)) > 0 && std::ranges::min(wanted) > 0,
          "Input and output sizes should be greater than 0, but got input ", sizes.slice(2),
          " and output ", c10::IntArrayRef(wanted));
  DimVector all(sizes.slice(0, 2));
  all.append(wanted);
  return all;
}

Grid grid_along(const Formula& f, Mode mode, c10::IntArrayRef from, c10::IntArrayRef to,
                int64_t dim) {
  constexpr std::array kFactors{"scales_d", "scales_h", "scales_w"};
  const int64_t rank = std::ssize(from);
  const double factor = f.option(rank == 3 ? "scales" : kFactors.at(dim + 3 - rank), 0.0);
  return grid_of(f, mode, from[dim], to[dim], factor);
}

bool antialiases(const Formula& f) { return f.name().contains("_aa"); }

std::vector<Filtered> filters(const Formula& f, Mode mode, c10::IntArrayRef from,
                              c10::IntArrayRef to) {
  std::vector<Filtered> dims;
  for (int64_t dim = 2; dim < std::ssize(from) && from != to; ++dim) {
    const double scale = grid_along(f, mode, from, to, dim).scale;
    if (from[dim] != to[dim] || scale != 1) dims.push_back({dim, scale, mode == kCubic});
  }
  return dims;
}

// PyTorch's CUDA kernels that blend ignore the scales if no size changes. Its nearest modes in two
// dims ignore that of each dim that keeps its size.
Resamplings resamplings(const Formula& f, Mode mode, c10::IntArrayRef from, c10::IntArrayRef to) {
  const int64_t rank = std::ssize(from);
  Resamplings dims;
  if (!is_nearest(mode) && from == to) return dims;
  for (int64_t dim = 2; dim < rank; ++dim) {
    const Grid grid = grid_along(f, mode, from, to, dim);
    if (is_nearest(mode) && from[dim] == to[dim] && (rank == 4 || grid.scale == 1)) continue;
    dims.push_back({.dim = dim,
                    .taps = [grid](Expression output) { return grid.taps(output); },
                    .reader = [grid](Expression input,
                                     Expression place) { return grid.first_reader(input) + place; },
                    .stretches = grid.stretches()});
  }
  return dims;
}

View result_like_first(Formula& f, c10::IntArrayRef sizes, bool keeps_format) {
  f.set_out_dtype(Formula::OutDtype::kSame);
  const c10::MemoryFormat format =
      keeps_format ? f.tensor(0).suggest_memory_format() : c10::MemoryFormat::Contiguous;
  return f.result(0, f.dtype(0), sizes, strides_in(format, sizes));
}

template <Mode kMode, int kDims>
void interpolate(Formula& f) {
  const View self = f.view(0);
  const DimVector sizes = interpolated(f, kDims, self.sizes);
  f.check(sizes[1] > 0, "Non-empty ", kDims + 2,
          "D data tensor expected but got a tensor with sizes ", c10::IntArrayRef(self.sizes));
  if (self.dtype != at::kByte) f.require(self.dtype, kReals);
  if (self.dtype == at::kByte && !is_nearest(kMode))
    f.refuse("only PyTorch's CPU kernel blends uint8, with fixed-point weights");
  const View result = result_like_first(f, sizes, /*keeps_format=*/true);
  if (antialiases(f))
    return antialias(f, self, result, filters(f, kMode, self.sizes, sizes), /*is_gradient=*/false);
  resample(f, self, result, resamplings(f, kMode, self.sizes, sizes));
}

template <Mode kMode, int kDims>
void interpolate_backward(Formula& f) {
  const View gradient = f.view(0);
  const DimVector sizes = f.option("input_size")->toDimVector();
  const DimVector expected = interpolated(f, kDims, sizes);
  f.check(gradient.sizes == expected, "Expected grad_output to have the same shape as output, ",
          c10::IntArrayRef(expected), ", but got ", c10::IntArrayRef(gradient.sizes));
  f.require(gradient.dtype, kReals);
  if (antialiases(f)) {
    return antialias(f, gradient, result_like_first(f, sizes, /*keeps_format=*/false),
                     filters(f, kMode, sizes, gradient.sizes), /*is_gradient=*/true);
  }
  const bool keeps_format = kMode == kLinear || (is_nearest(kMode) && kDims == 2);
  resample_backward(f, gradient, result_like_first(f, sizes, keeps_format),
                    resamplings(f, kMode, sizes, gradient.sizes));
}

template <Mode kMode, int kDims>
void add_rows(Rows& rows, std::string_view forward, std::string_view backward) {
  rows.push_back({forward, kTensors, interpolate<kMode, kDims>, kOnVulkan, kMixes});
  rows.push_back({backward, kGradients, interpolate_backward<kMode, kDims>, kOnVulkan, kMixes});
}

}  // namespace

Rows interpolation_rows() {
  Rows rows;
  add_rows<kNearest, 1>(rows, "upsample_nearest1d", "upsample_nearest1d_backward");
  add_rows<kNearest, 2>(rows, "upsample_nearest2d", "upsample_nearest2d_backward");
  add_rows<kNearest, 3>(rows, "upsample_nearest3d", "upsample_nearest3d_backward");
  add_rows<kNearestExact, 1>(rows, "_upsample_nearest_exact1d",
                             "_upsample_nearest_exact1d_backward");
  add_rows<kNearestExact, 2>(rows, "_upsample_nearest_exact2d",
                             "_upsample_nearest_exact2d_backward");
  add_rows<kNearestExact, 3>(rows, "_upsample_nearest_exact3d",
                             "_upsample_nearest_exact3d_backward");
  add_rows<kLinear, 1>(rows, "upsample_linear1d", "upsample_linear1d_backward");
  add_rows<kLinear, 2>(rows, "upsample_bilinear2d", "upsample_bilinear2d_backward");
  add_rows<kLinear, 3>(rows, "upsample_trilinear3d", "upsample_trilinear3d_backward");
  add_rows<kCubic, 2>(rows, "upsample_bicubic2d", "upsample_bicubic2d_backward");
  add_rows<kLinear, 2>(rows, "_upsample_bilinear2d_aa", "_upsample_bilinear2d_aa_backward");
  add_rows<kCubic, 2>(rows, "_upsample_bicubic2d_aa", "_upsample_bicubic2d_aa_backward");
  return rows;
}

}  // namespace tk
