// grid_sample, in two or three dims: interpolation at positions that a tensor gives.

#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "ops/meanings/deposit.h"
#include "ops/meanings/resample.h"
#include "ops/meanings/terms.h"

namespace tk {
namespace {

// As aten numbers them.
enum class Blend : uint8_t { kLinear, kNearest, kCubic };
enum class Outside : uint8_t { kZeros, kBorder, kReflection };

// A value, and its derivative by the grid's coordinate.
struct Sloped {
  Expression value;
  Expression slope;
};

struct Sampling {
  View input;
  View grid;
  Blend mode;
  Outside padding;
  bool aligns_corners;

  explicit Sampling(const Formula& f)
      : input(f.view(f.position("input").value())),
        grid(f.view(f.position("grid").value())),
        mode(static_cast<Blend>(numbered(f, "interpolation_mode"))),
        padding(static_cast<Outside>(numbered(f, "padding_mode"))),
        aligns_corners(f.option("align_corners", false)) {
    const int64_t rank = f.name().contains("3d") ? 3 : 2;
    f.check(input.dim() == rank + 2 && grid.dim() == rank + 2 && grid.sizes[0] == input.sizes[0] &&
                grid.sizes.back() == rank && std::ranges::min(plane()) > 0,
            "expected a ", rank + 2, "D input with non-empty spatial dimensions, and a grid with ",
            "its batch size and ", rank, " coordinates, but got ", c10::IntArrayRef(input.sizes),
            " and ", c10::IntArrayRef(grid.sizes));
    f.check(mode != Blend::kCubic || rank == 2, "bicubic interpolation only supports 4D input");
    f.require(input.dtype, kReals);
    f.check(grid.dtype == input.dtype, "expected input and grid of one dtype, but got ",
            input.dtype, " and ", grid.dtype);
  }

  static int64_t numbered(const Formula& f, std::string_view name) {
    const auto number = f.option<int64_t>(name, 0);
    f.check(number >= 0 && number <= 2, name, " must be 0, 1 or 2, but is ", number);
    return number;
  }

  [[nodiscard]] c10::IntArrayRef plane() const { return c10::IntArrayRef(input.sizes).slice(2); }

  [[nodiscard]] DimVector output_sizes() const {
    DimVector sizes{input.sizes[0], input.sizes[1]};
    sizes.append(grid.sizes.begin() + 1, grid.sizes.end() - 1);
    return sizes;
  }

  /// Of the grid or its gradient, the coordinate along a dim of the plane, laid over the output.
  static View coordinate(const View& of, size_t dim) {
    View laid = of.narrow(of.dim() - 1, of.sizes.back() - 1 - static_cast<int64_t>(dim), 1);
    for (DimVector* values : {&laid.sizes, &laid.strides})
      std::rotate(values->begin() + 1, values->end() - 1, values->end());
    return laid;
  }

  /// Brings a position among the inputs. A NaN goes to the first.
  [[nodiscard]] Sloped padded(Sloped at, double inputs) const {
    if (padding == Outside::kZeros) return at;
    if (padding == Outside::kReflection && inputs > 1) {
      const double edge = aligns_corners ? 0 : -0.5;
      const double period = 2 * (aligns_corners ? inputs - 1 : inputs);
      const Expression distance = (at.value - edge).apply("abs");
      const Expression out = distance - ((distance / period).apply("floor") * period);
      const Expression back = -out + period;
      const Expression keeps_direction = at.value.is("ge", edge).is("eq", out.is("le", back));
      at = {out.apply("minimum", back) + edge, at.slope.where(keeps_direction, -at.slope)};
    }
    return {at.value.apply("fmax", 0).apply("fmin", inputs - 1),
            at.slope.where(both(at.value.is("gt", 0), at.value.is("lt", inputs - 1)), 0)};
  }
};

// The taps of one output, in a walk of the output or of one of its channels.
struct GridTaps {
  Factors indices;
  Factors weights;
  Factors slopes;
  Terms are_inside;

  GridTaps(Formula& f, const Sampling& sampling) {
    for (size_t dim = 0; dim < sampling.plane().size(); ++dim) add_dim(f, sampling, dim);
    are_inside = combinations(inside_, "bitwise_and");
  }

  /// The sum of the input's taps, each times its product of `factors`.
  [[nodiscard]] Expression blend(Formula& f, const View& input, const Factors& factors) const {
    const Terms taps = load_all(f, input, indices);
    const Expression zero = taps.front().like(0);
    Expression sum = zero;
    for (const auto& [tap, is_inside, weight] :
         std::views::zip(taps, are_inside, combinations(factors, "mul")))
      sum = tap.where(is_inside, zero).apply("multiply_add", weight, sum);
    return sum;
  }

 private:
  void add_dim(Formula& f, const Sampling& sampling, size_t dim) {
    const auto inputs = static_cast<double>(sampling.plane()[dim]);
    const double scale = (sampling.aligns_corners ? inputs - 1 : inputs) / 2;
    const Expression given =
        read_widened(f, Sampling::coordinate(sampling.grid, dim), sampling.grid.dtype);
    Sloped at{((given + 1) * scale) - (sampling.aligns_corners ? 0 : 0.5), given.like(scale)};
    if (sampling.mode != Blend::kCubic) at = sampling.padded(at, inputs);
    // No tap of a position beyond these is inside, and its weights stay finite.
    if (sampling.mode != Blend::kCubic || sampling.padding == Outside::kZeros)
      at.value = at.value.apply("fmax", -3).apply("fmin", inputs + 2);

    const Expression below = at.value.apply("floor");
    const Expression past = at.value - below;
    const Expression rest = -past + 1;
    Terms positions;
    if (sampling.mode == Blend::kNearest) {
      positions = {at.value.apply("round")};
      weights.push_back({given.like(1)});
    } else if (sampling.mode == Blend::kLinear) {
      positions = {below, below + 1};
      weights.push_back({rest, past});
      slopes.push_back({-at.slope, at.slope});
    } else {
      for (const int tap : {-1, 0, 1, 2})
        positions.push_back(sampling.padded({below + tap, at.slope}, inputs).value);
      constexpr Cubic kCubic;
      weights.push_back(
          {kCubic.far(past + 1), kCubic.near(past), kCubic.near(rest), kCubic.far(rest + 1)});
      slopes.push_back({kCubic.far_slope(past + 1) * scale, kCubic.near_slope(past) * scale,
                        kCubic.near_slope(rest) * -scale, kCubic.far_slope(rest + 1) * -scale});
    }
    indices.emplace_back();
    inside_.emplace_back();
    for (const Expression& position : positions) {
      const Expression index = position.to(index_dtype(sampling.plane()[dim]));
      indices.back().push_back(clamped(index, 0, sampling.plane()[dim] - 1));
      inside_.back().push_back(index.is("eq", indices.back().back()));
    }
  }

  Factors inside_;
};

void grid_sample(Formula& f) {
  const Sampling sampling(f);
  const View result = f.result(0, sampling.input.dtype, sampling.output_sizes());
  f.walk(result.sizes);
  const GridTaps taps(f, sampling);
  f.write(result, taps.blend(f, sampling.input, taps.weights));
}

// Any number of outputs may read one input, so each tap's share is written out, and then scattered.
void write_input_gradient(Formula& f, const Sampling& sampling, const View& gradient) {
  const View result = f.result(0, gradient.dtype, sampling.input.sizes);
  f.walk(result.sizes);
  f.write(result, f.constant(0, result.dtype));
  if (gradient.numel() == 0) return;

  const c10::IntArrayRef plane = sampling.plane();
  const int64_t per_dim = std::array{2, 1, 4}.at(std::to_underlying(sampling.mode));
  const int64_t count = c10::multiply_integers(DimVector(plane.size(), per_dim));
  const int64_t inputs = c10::multiply_integers(plane);
  const int64_t outputs = gradient.numel() / (gradient.sizes[0] * gradient.sizes[1]);
  const auto write_taps = [&](int64_t channels, const auto& terms_of) {
    DimVector sizes = gradient.sizes;
    sizes[1] = channels;
    f.walk(sizes);
    const Terms terms = terms_of(GridTaps(f, sampling));
    // NOLINTNEXTLINE(misc-const-correctness): so that it can be moved out
    View all = f.temporary(terms.front().dtype(), {sizes[0], channels, count * outputs});
    for (const auto& [tap, term] : std::views::enumerate(terms))
      f.write(all.narrow(2, tap * outputs, outputs).unflatten(2, c10::IntArrayRef(sizes).slice(2)),
              term);
    return all;
  };
  const View places = write_taps(1, [&](const GridTaps& taps) {
    return steps_to_all(taps.indices, c10::contiguous_strides(plane), index_dtype(inputs));
  });
  const View shares = write_taps(gradient.sizes[1], [&](const GridTaps& taps) {
    Terms terms = combinations(taps.weights, "mul");
    const Expression incoming = read_widened(f, gradient, gradient.dtype);
    for (auto&& [term, is_inside] : std::views::zip(terms, taps.are_inside))
      term = (term * incoming).where(is_inside, 0);
    return terms;
  });
  const DimVector flat{result.sizes[0], result.sizes[1], inputs};
  scatter_into(f,
               Places::along(result.as_strided(flat, c10::contiguous_strides(flat)), 2, places,
                             shares.sizes, {}),
               {.values = shares, .reducer = Reducer::kSum, .includes_table = false});
}

void grid_sample_backward(Formula& f) {
  const Sampling sampling(f);
  const View gradient = f.view(0);
  f.check(gradient.sizes == sampling.output_sizes() && gradient.dtype == sampling.input.dtype,
          "expected grad_output to have the shape and dtype of the output, but got ",
          c10::IntArrayRef(gradient.sizes), " and ", gradient.dtype);
  if (f.option("output_mask")->toListRef().front().toBool())
    write_input_gradient(f, sampling, gradient);

  const View result = f.result(1, gradient.dtype, sampling.grid.sizes);
  if (gradient.numel() == 0 || sampling.mode == Blend::kNearest) {
    f.walk(result.sizes);
    return f.write(result, f.constant(0, result.dtype));
  }
  f.walk(gradient.sizes, DimMask().set(1));
  const GridTaps taps(f, sampling);
  for (size_t dim = 0; dim < taps.slopes.size(); ++dim) {
    Factors factors = taps.weights;
    factors[dim] = taps.slopes[dim];
    const Expression term =
        taps.blend(f, sampling.input, factors) * read_widened(f, gradient, gradient.dtype);
    f.write(Sampling::coordinate(result, dim), term.reduce(Reducer::kSum));
  }
}

}  // namespace

Rows grid_sampling_rows() {
  return {
      {"grid_sampler_2d", "default", grid_sample, kOnVulkan, kMixes},
      {"grid_sampler_3d", "default", grid_sample, kOnVulkan, kMixes},
      {"grid_sampler_2d_backward", "default", grid_sample_backward, kOnVulkan, kMixes},
      {"grid_sampler_3d_backward", "default", grid_sample_backward, kOnVulkan, kMixes},
  };
}

}  // namespace tk
