#include <ATen/WrapDimUtils.h>

#include "ops/meanings/rows.h"

namespace tk {
namespace {

bool is_logarithmic(const Formula& f) { return f.name().contains("log"); }

DimMask walk_along_dim(Formula& f) {
  const at::Tensor& first = f.tensor(0);
  const DimMask dim = DimMask().set(at::maybe_wrap_dim(f.option("dim")->toInt(), first.dim()));
  f.walk(first.sizes(), dim);
  f.set_out_dtype(Formula::OutDtype::kSame);
  return dim;
}

void softmax(Formula& f) {
  const bool widens = f.option("half_to_float", false);
  f.check(!widens || f.dtype(0) == at::kHalf, "half_to_float needs a Half tensor, not ",
          f.dtype(0));
  const ScalarType dtype = widens ? at::kFloat : f.option("dtype", f.dtype(0));
  const DimMask dim = walk_along_dim(f);
  const View result = f.result(0, dtype, f.tensor(0).sizes());
  if (result.numel() == 0) return;
  f.require(dtype, kReals);
  const Expression x = read_widened(f, 0, dtype);
  const auto [peak, exponentials] = peak_and_sum(f, x, has_short_rows(f, f.view(0), dim));
  // NOLINTNEXTLINE(misc-redundant-expression)
  const Expression sum = exponentials + (peak - peak);  // an infinite peak spoils the whole row
  Expression y = is_logarithmic(f) ? x - peak - sum.apply("log")
                                   : (x - peak).apply("decay") * sum.apply("reciprocal");
  if (f.name() == "_safe_softmax") y = y.where(peak.is("ne", -INFINITY), 0);
  f.write(result, y);
}

void softmax_backward(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  if (f.dtype(1) != dtype || f.tensor(1).sizes() != f.tensor(0).sizes())
    f.refuse("the gradient and the output differ in dtype or shape");
  walk_along_dim(f);
  const bool narrows = dtype == at::kFloat && f.option("input_dtype", dtype) == at::kHalf;
  const View result = f.result(0, narrows ? at::kHalf : dtype, f.tensor(0).sizes());
  if (result.numel() == 0) return;
  f.require(dtype, kReals);
  const Expression gradient = read_widened(f, 0, dtype);
  const Expression y = read_widened(f, 1, dtype);
  f.write(result, is_logarithmic(f) ? gradient - y.apply("exp") * gradient.reduce(Reducer::kSum)
                                    : (gradient - (gradient * y).reduce(Reducer::kSum)) * y);
}

void logsumexp(Formula& f) {
  const ScalarType dtype = floating(f.dtype(0));
  if (c10::isComplexType(dtype) || f.option("dim")->toListRef().empty())
    f.refuse("it takes real tensors, and at least one dim");
  const RowWalk rows(f);
  const auto [peak, sum] = peak_and_sum(f, read_widened(f, 0, dtype), /*staged=*/false);
  rows.give(0, peak + sum.apply("log"), dtype);
}

}  // namespace

Rows softmax_rows() {
  return {
      {"softmax", "int int_out", softmax, kNamed, kMixes},
      {"log_softmax", "int int_out", softmax, kNamed, kMixes},
      {"_softmax", kTensors, softmax, kInternal, kMixes},
      {"_log_softmax", kTensors, softmax, kInternal, kMixes},
      {"_safe_softmax", "default", softmax, kInternal, kMixes},
      {"_softmax_backward_data", kTensors, softmax_backward, kInternal, kMixes},
      {"_log_softmax_backward_data", kTensors, softmax_backward, kInternal, kMixes},
      {"logsumexp", "default", logsumexp, kInternal, kMixes},
  };
}

}  // namespace tk
