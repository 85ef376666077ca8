// Max and average pooling in any number of dims. aten hands 1-dim pooling on as 2-dim.

#include <algorithm>
#include <limits>
#include <ranges>

#include "ops/layout.h"
#include "ops/meanings/places.h"
#include "ops/meanings/pool_walk.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

enum class Windows : uint8_t { kSliding, kAdaptive, kFractional };
using enum Windows;

// A call of an operator or of its gradient, once it is checked.
struct Pooling {
  View self;
  PooledDims dims;
  DimVector pooled_sizes;
  bool keeps_format;

  Pooling(Formula& f, Windows windows, int64_t rank) : self(f.view(f.position("self").value())) {
    const int64_t batch_dims = self.dim() - rank - 1;
    f.check(batch_dims == 0 || batch_dims == 1, "Expected ", rank + 1, "D or ", rank + 2,
            "D (batch mode) tensor for input, but got: ", c10::IntArrayRef(self.sizes));
    const c10::IntArrayRef plane = c10::IntArrayRef(self.sizes).slice(batch_dims + 1);
    const bool may_lack_channels = windows == kAdaptive && (batch_dims == 0 || averages(f));
    f.check(std::ranges::min(plane) > 0 && (may_lack_channels || self.sizes[batch_dims] > 0),
            "Expected input to have non-zero size for non-batch dimensions, but got: ",
            c10::IntArrayRef(self.sizes));
    if (windows == kAdaptive) {
      dims = adaptive_windows(f, plane, adaptive_outputs(f, rank));
    } else {
      dims = windows == kSliding ? sliding_windows(f, plane) : fractional_windows(f, plane);
    }
    pooled_sizes.assign(self.sizes.begin(), self.sizes.end() - rank);
    for (const PooledDim& dim : dims) pooled_sizes.push_back(dim.outputs);
    keeps_format = batch_dims == 1 && windows != kFractional &&
                   (rank == 2 || (windows == kSliding && !averages(f)));

    // Only sliding windows take integers, and their gradients do not.
    const bool takes_integers =
        windows == kSliding && !is_gradient(f) && (!averages(f) || self.dtype == at::kLong);
    f.require(self.dtype, takes_integers ? kReals | kIntegers : kReals);
    f.check(f.option<int64_t>("divisor_override", 1) != 0, "divisor must be not zero");
    if (is_gradient(f)) std::ignore = check_pooled(f, "grad_output", self.dtype);
  }

  static bool averages(const Formula& f) { return f.name().contains("avg"); }
  static bool is_gradient(const Formula& f) { return f.name().ends_with("backward"); }

  static DimVector adaptive_outputs(const Formula& f, int64_t rank) {
    if (!is_gradient(f)) return f.option("output_size")->toDimVector();
    const c10::IntArrayRef sizes = f.tensor(0).sizes();
    f.check(
        std::ssize(sizes) > rank && std::ranges::min(sizes.slice(1)) > 0,
        "Expected grad_output to have non-zero size for non-batch dimensions, but got: ", sizes);
    return DimVector(sizes.slice(sizes.size() - rank));
  }

  [[nodiscard]] View check_pooled(const Formula& f, std::string_view name, ScalarType dtype) const {
    View view = f.view(f.position(name).value());
    f.check(view.sizes == pooled_sizes && view.dtype == dtype, "expected ", name, " of shape ",
            c10::IntArrayRef(pooled_sizes), " and dtype ", dtype, ", but got ",
            c10::IntArrayRef(view.sizes), " and ", view.dtype);
    return view;
  }

  View result(Formula& f, int number, ScalarType dtype) const {
    f.set_out_dtype(Formula::OutDtype::kSame);
    const DimVector& sizes = is_gradient(f) ? self.sizes : pooled_sizes;
    const c10::MemoryFormat format = keeps_format ? f.tensor(self.buffer).suggest_memory_format()
                                                  : c10::MemoryFormat::Contiguous;
    return f.result(number, dtype, sizes, strides_in(format, sizes));
  }

  /// What every sum is divided by, if that is one number.
  [[nodiscard]] std::optional<int64_t> common_divisor(const Formula& f) const {
    if (const c10::IValue* given = f.option("divisor_override")) return given->toInt();
    int64_t product = 1;
    for (const PooledDim& dim : dims) {
      if (!dim.count) return std::nullopt;
      product *= *dim.count;
    }
    return product;
  }
};

// A window that is cut short repeats its last tap.
struct WindowTaps {
  Factors indices;
  Factors are_new;
  Factors firsts;
  Factors counts;

  WindowTaps(const PoolWalk& walk, const PooledDims& dims) {
    for (const auto& [which, dim] : std::views::enumerate(dims)) {
      const Window window = dim.window(walk.own(which));
      firsts.push_back({window.first});
      counts.push_back({window.count});
      Terms& own = indices.emplace_back(walk.counted_from(window.first, which, dim.dilation));
      Terms& is_new = are_new.emplace_back();
      for (Expression& index : own) {
        is_new.push_back(index.is("le", window.last));
        if (!dim.stride) index = index.apply("minimum", window.last);
      }
    }
  }
};

c10::Scalar lowest(ScalarType dtype) {
  if (c10::isFloatingType(dtype)) return -std::numeric_limits<double>::infinity();
  if (dtype == at::kByte) return 0;
  return std::numeric_limits<int64_t>::min() >> (64 - (8 * element_size(dtype)));
}

void take_greatest(Formula& f, const Pooling& pooling) {
  const View values = pooling.result(f, 0, pooling.self.dtype);
  const View places = pooling.result(f, 1, at::kLong);
  if (values.numel() == 0) return f.walk({0});
  const PoolWalk walk(f, values, pooling.dims, &PooledDim::taps);
  const WindowTaps taps(walk, pooling.dims);
  auto [value, place] =
      walk.greatest(walk.read_taps(pooling.self, taps.indices), walk.places(taps.indices));
  for (const auto& [first, dim] : std::views::zip(taps.firsts, pooling.dims)) {
    if (dim.dilation <= dim.inputs) continue;
    // A window may step over all of the inputs.
    const Expression has_taps = first.front().is("lt", dim.inputs);
    value = value.where(has_taps, f.constant(lowest(values.dtype), values.dtype));
    place = place.where(has_taps, walk.places(taps.firsts).front());
  }
  f.write(values, value);
  f.write(places, place);
}

void take_average(Formula& f, const Pooling& pooling) {
  const View result = pooling.result(f, 0, pooling.self.dtype);
  if (result.numel() == 0) return f.walk({0});
  const PoolWalk walk(f, result, pooling.dims, &PooledDim::taps);
  WindowTaps taps(walk, pooling.dims);
  Terms terms = walk.read_taps(pooling.self, taps.indices);
  if (!are_whole(pooling.dims)) {
    const Expression zero = terms.front().like(0);
    const Terms are_new = combinations(taps.are_new, "bitwise_and");
    for (auto&& [term, is_new] : std::views::zip(terms, are_new)) term = term.where(is_new, zero);
  }
  const Expression sum = walk.sum(terms);
  for (Terms& count : taps.counts) count = {sum.like(count.front())};
  const std::optional<int64_t> common = pooling.common_divisor(f);
  f.write(result, sum.apply(result.dtype == at::kLong ? "div_trunc" : "div",
                            common ? sum.like(*common) : combinations(taps.counts, "mul").front()));
}

void greatest_backward(Formula& f, const Pooling& pooling) {
  const View chosen = pooling.check_pooled(f, "indices", at::kLong);
  const View result = pooling.result(f, 0, pooling.self.dtype);
  if (chosen.numel() == 0) {
    f.walk(result.sizes);
    return f.write(result, f.constant(0, result.dtype));
  }
  const PoolWalk walk(f, result, pooling.dims, &PooledDim::readers);
  const Factors readers = walk.readers();
  Factors own;
  for (size_t dim = 0; dim < readers.size(); ++dim) own.push_back({walk.own(dim)});
  const Expression place = walk.places(own).front();
  Terms terms = load_all(f, f.view(0), readers);
  const Expression zero = terms.front().like(0);
  for (auto&& [term, taken] : std::views::zip(terms, load_all(f, chosen, readers)))
    term = term.where(taken.is("eq", place), zero);
  f.write(result, walk.sum(terms));
}

void average_backward(Formula& f, const Pooling& pooling) {
  const View result = pooling.result(f, 0, pooling.self.dtype);
  if (result.numel() == 0) return f.walk({0});
  const PoolWalk walk(f, result, pooling.dims, &PooledDim::readers);
  const Factors readers = walk.readers();
  Terms terms = load_all(f, f.view(0), readers);
  const Expression zero = terms.front().like(0);
  Factors reach(readers.size());
  Factors shares(readers.size());
  for (const auto& [which, dim] : std::views::enumerate(pooling.dims)) {
    for (const Expression& reader : readers[which]) {
      const auto [first, last, count] = dim.window(reader);
      reach[which].push_back(both(first.is("le", walk.own(which)), last.is("ge", walk.own(which))));
      shares[which].push_back(zero.like(count).apply("reciprocal"));
    }
  }
  const std::optional<int64_t> common = pooling.common_divisor(f);
  for (auto&& [term, reaches, share] :
       std::views::zip(terms, combinations(reach, "bitwise_and"), combinations(shares, "mul")))
    term = (common ? term : term * share).where(reaches, zero);
  f.write(result, common ? walk.sum(terms) / *common : walk.sum(terms));
}

template <void (*kPool)(Formula&, const Pooling&), Windows kWindows>
void pool(Formula& f) {
  kPool(f, Pooling(f, kWindows, f.name().contains("3d") ? 3 : 2));
}

}  // namespace

Rows pooling_rows() {
  Rows rows;
  const auto add = [&](std::initializer_list<std::string_view> names, std::string_view overloads,
                       void (*meaning)(Formula&)) {
    for (const std::string_view name : names)
      rows.push_back({name, overloads, meaning, kOnVulkan, kMixes});
  };
  add({"max_pool2d_with_indices", "max_pool3d_with_indices"}, kTensors,
      pool<take_greatest, kSliding>);
  add({"max_pool2d_with_indices_backward", "max_pool3d_with_indices_backward"}, kGradients,
      pool<greatest_backward, kSliding>);
  add({"adaptive_max_pool2d", "adaptive_max_pool3d"}, kTensors, pool<take_greatest, kAdaptive>);
  add({"adaptive_max_pool2d_backward", "adaptive_max_pool3d_backward"}, kGradients,
      pool<greatest_backward, kAdaptive>);
  add({"fractional_max_pool2d", "fractional_max_pool3d"}, "default output",
      pool<take_greatest, kFractional>);
  add({"fractional_max_pool2d_backward", "fractional_max_pool3d_backward"}, kGradients,
      pool<greatest_backward, kFractional>);
  add({"avg_pool2d", "avg_pool3d"}, kTensors, pool<take_average, kSliding>);
  add({"avg_pool2d_backward", "avg_pool3d_backward"}, kGradients, pool<average_backward, kSliding>);
  add({"_adaptive_avg_pool2d", "_adaptive_avg_pool3d"}, "default", pool<take_average, kAdaptive>);
  add({"adaptive_avg_pool2d", "adaptive_avg_pool3d"}, "out", pool<take_average, kAdaptive>);
  add({"_adaptive_avg_pool2d_backward", "_adaptive_avg_pool3d_backward"}, "default",
      pool<average_backward, kAdaptive>);
  add({"adaptive_avg_pool3d_backward"}, "grad_input", pool<average_backward, kAdaptive>);
  return rows;
}

}  // namespace tk
