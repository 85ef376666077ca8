#include "ops/meanings/pool_windows.h"

#include <ATen/div_rtn.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/space.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

// (n + 1/2) / d is at least 1 / (2 d) from a whole number, and two roundings of a float move it by
// less than that for any n up to here.
constexpr int64_t kLargestFloatDividend = int64_t{1} << 21;

// Of a dividend from 0 to `extent`. A GPU takes dozens of instructions to divide integers.
Expression quotient(const Expression& dividend, int64_t divisor, int64_t extent) {
  if (divisor == 1) return dividend;
  if (extent > kLargestFloatDividend) return dividend.apply("div_trunc", divisor);
  return ((dividend.to(at::kFloat) + 0.5) * (1 / static_cast<double>(divisor)))
      .to(dividend.dtype());
}

// An option with a number for each dim, or one for all.
DimVector per_dim(const Formula& f, std::string_view name, size_t dims, int64_t least) {
  DimVector values = f.option(name)->toDimVector();
  f.check(values.size() == 1 || values.size() == dims, name,
          " must either be a single int, or a tuple of ", dims, " ints, but got ",
          c10::IntArrayRef(values));
  f.check(std::ranges::min(values) >= least, name,
          least > 0 ? " should be greater than zero" : " must be non-negative", ", but got ",
          c10::IntArrayRef(values));
  f.check(std::in_range<int32_t>(std::ranges::max(values)), "integer out of range in ", name, " ",
          c10::IntArrayRef(values));
  values.resize(dims, int64_t{values.front()});
  return values;
}

struct Sliding {
  int64_t kernel;
  int64_t stride;
  int64_t padding = 0;
  int64_t dilation = 1;
  bool counts_padding = false;

  [[nodiscard]] int64_t span() const { return ((kernel - 1) * dilation) + 1; }

  // With `ceil_mode` the last window may overhang the padding, but must not start in it.
  [[nodiscard]] int64_t windows(int64_t inputs, bool ceil_mode) const {
    const int64_t room = inputs + (2 * padding) - span() + (ceil_mode ? stride - 1 : 0);
    const auto last = div_rtn<int64_t>(room, stride);
    return ceil_mode && last * stride >= inputs + padding ? last : last + 1;
  }

  [[nodiscard]] Window cut(const Expression& start, int64_t inputs, int64_t extent) const {
    Expression first = start.apply("maximum", 0);
    Expression last = (start + (span() - 1)).apply("minimum", inputs - 1);
    if (dilation > 1) {
      first = start + (quotient(first - start + (dilation - 1), dilation, extent) * dilation);
      last = start + (quotient(last - start, dilation, extent) * dilation);
    }
    return {
        first, last.apply("maximum", 0),
        counts_padding ? (-start + (inputs + padding)).apply("minimum", kernel) : last - first + 1};
  }

  [[nodiscard]] PooledDim over(int64_t inputs, int64_t outputs) const {
    const int64_t overhang = ((outputs - 1) * stride) - padding + span() - inputs;
    const bool is_whole = padding == 0 && overhang <= 0;
    const bool counts_all = is_whole || (counts_padding && overhang <= padding);
    const int64_t readers = std::min(ceil_div(span(), stride), outputs);
    const int64_t extent = inputs + padding + span() + stride;
    return {.inputs = inputs,
            .outputs = outputs,
            .taps = std::min(kernel, ceil_div(inputs, dilation)),
            .readers = readers,
            .extent = extent,
            .dilation = dilation,
            .stride = is_whole ? std::optional(stride) : std::nullopt,
            .count = counts_all ? std::optional(kernel) : std::nullopt,
            .window = [=, *this](Expression output) -> Window {
              const Expression start = output * stride;
              if (is_whole) return {start, start + (span() - 1), start.like(kernel)};
              return cut(start - padding, inputs, extent);
            },
            .first_reader =
                [=, *this](Expression input) {
                  return quotient(input + padding, stride, extent) - (readers - 1);
                }};
  }
};

// Output o covers [o, o + 1) * inputs / outputs, rounded outwards.
PooledDim adaptive(int64_t inputs, int64_t outputs) {
  if (outputs == 0) return {.inputs = inputs, .outputs = 0};
  if (inputs % outputs == 0)
    return Sliding{.kernel = inputs / outputs, .stride = inputs / outputs}.over(inputs, outputs);
  const int64_t reach = inputs + outputs - std::gcd(inputs, outputs);
  const int64_t extent = inputs * outputs;
  return {
      .inputs = inputs,
      .outputs = outputs,
      .taps = ceil_div(reach, outputs),
      .readers = std::min(ceil_div(reach, inputs), outputs),
      .extent = extent,
      .window = [=](Expression output) -> Window {
        const Expression start = output * inputs;
        const Expression first = quotient(start, outputs, extent);
        const Expression last = quotient(start + (inputs - 1), outputs, extent);
        return {first, last, last - first + 1};
      },
      .first_reader = [=](Expression input) { return quotient(input * outputs, inputs, extent); }};
}

// Output o starts less than one input from o * room / (outputs - 1), and its sample says where.
PooledDim fractional(int64_t inputs, int64_t outputs, int64_t kernel,
                     const std::function<Expression()>& read_sample) {
  // How far a start may lie from there, with room for its roundings.
  const int64_t slack = 2 + (inputs >> 20);
  const int64_t room = std::max<int64_t>(inputs - kernel, 1);
  const int64_t steps = std::max<int64_t>(outputs - 1, 0);
  const int64_t extent = inputs * outputs;
  return {.inputs = inputs,
          .outputs = outputs,
          .taps = kernel,
          .readers = std::min(ceil_div((kernel - 1 + (2 * slack)) * steps, room) + 1, outputs),
          .extent = extent,
          .window = [=](Expression output) -> Window {
            const Expression sample = read_sample();
            const Expression pace = sample.like(static_cast<double>(inputs - kernel) /
                                                static_cast<double>(std::max<int64_t>(steps, 1)));
            const Expression start =
                output.like((sample + output) * pace) - output.like(sample * pace);
            const Expression first =
                clamped(start, 0, inputs - kernel).where(output.is("lt", steps), inputs - kernel);
            return {first, first + (kernel - 1), first.like(kernel)};
          },
          .first_reader =
              [=](Expression input) {
                return quotient((input - (kernel - 1 + slack)).apply("maximum", 0) * steps, room,
                                extent);
              }};
}

// [batch, channels, dims], laid over the input.
View samples_for(const Formula& f, int argument, int64_t dims) {
  const View self = f.view(0);
  const View samples = f.view(argument);
  const bool is_batch = self.dim() == dims + 2;
  const int64_t batch = is_batch ? self.sizes[0] : 1;
  const int64_t channels = self.sizes[is_batch ? 1 : 0];
  f.check(samples.dtype == self.dtype, "Expect _random_samples to have the same dtype as input");
  f.check(samples.dim() == 3 && samples.sizes[0] >= batch && samples.sizes[1] == channels &&
              samples.sizes[2] == dims,
          "Expect _random_samples to have the shape [", batch, ", ", channels, ", ", dims,
          "], but got ", c10::IntArrayRef(samples.sizes));
  return is_batch ? samples.narrow(0, 0, batch).along({0, 1, 2}, self.dim())
                  : samples.as_strided({channels, dims}, c10::IntArrayRef(samples.strides).slice(1))
                        .along({0, 1}, self.dim());
}

void check_outputs(const Formula& f, c10::IntArrayRef plane, c10::IntArrayRef outputs) {
  f.check(outputs.size() == plane.size() && std::ranges::min(outputs) >= 0, "output_size must be ",
          plane.size(), " numbers that are not negative, but got ", outputs);
}

}  // namespace

PooledDims sliding_windows(const Formula& f, c10::IntArrayRef plane) {
  const size_t rank = plane.size();
  const DimVector kernels = per_dim(f, "kernel_size", rank, 1);
  const DimVector strides =
      f.option("stride")->toListRef().empty() ? kernels : per_dim(f, "stride", rank, 1);
  const DimVector paddings = per_dim(f, "padding", rank, 0);
  const bool averages = f.option("dilation") == nullptr;
  const DimVector dilations = averages ? DimVector(rank, 1) : per_dim(f, "dilation", rank, 1);
  PooledDims dims;
  for (size_t dim = 0; dim < rank; ++dim) {
    const Sliding sliding{kernels[dim], strides[dim], paddings[dim], dilations[dim],
                          f.option("count_include_pad", false)};
    f.check(sliding.padding <= sliding.kernel / 2,
            "pad should be at most half of kernel size, but got pad=", sliding.padding,
            " and kernel_size=", sliding.kernel);
    const int64_t outputs = sliding.windows(plane[dim], f.option("ceil_mode", false));
    f.check(outputs > 0, "Output size is too small: a window that spans ", sliding.span(),
            " does not fit an input size of ", plane, " with padding ", sliding.padding);
    f.check(!averages || rank < 3 || plane[dim] >= sliding.kernel, "input image ", plane,
            " smaller than kernel size ", c10::IntArrayRef(kernels));
    dims.push_back(sliding.over(plane[dim], outputs));
  }
  return dims;
}

PooledDims adaptive_windows(const Formula& f, c10::IntArrayRef plane, c10::IntArrayRef outputs) {
  check_outputs(f, plane, outputs);
  PooledDims dims;
  for (size_t dim = 0; dim < plane.size(); ++dim)
    dims.push_back(adaptive(plane[dim], outputs[dim]));
  return dims;
}

PooledDims fractional_windows(Formula& f, c10::IntArrayRef plane) {
  const int64_t rank = std::ssize(plane);
  f.check(std::ssize(f.option("kernel_size")->toListRef()) == rank, "kernel_size must be ", rank,
          " ints");
  const DimVector kernels = per_dim(f, "kernel_size", rank, 1);
  const DimVector outputs = f.option("output_size")->toDimVector();
  check_outputs(f, plane, outputs);
  const auto samples = f.position("random_samples").transform([&](int argument) {
    return samples_for(f, argument, rank);
  });
  PooledDims dims;
  for (int64_t dim = 0; dim < rank; ++dim) {
    // In three dims aten wants an input to spare, and in two it has the width's sample first.
    f.check(outputs[dim] + kernels[dim] - (rank == 2 ? 1 : 0) <= plane[dim], "pool size ",
            c10::IntArrayRef(kernels), " too large relative to input size ", plane,
            " and output size ", c10::IntArrayRef(outputs));
    dims.push_back(fractional(plane[dim], outputs[dim], kernels[dim], [=, &f] {
      const View& all = samples.value();
      return read_widened(f, all.narrow(all.dim() - rank, rank == 2 ? 1 - dim : dim, 1), all.dtype);
    }));
  }
  return dims;
}

}  // namespace tk
