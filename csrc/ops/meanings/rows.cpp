#include "ops/meanings/rows.h"

#include <ATen/WrapDimUtilsMulti.h>

#include <cmath>

namespace tk {
namespace {

DimMask dims_option(const Formula& f) {
  const int64_t rank = f.tensor(0).dim();
  f.check(std::cmp_less_equal(rank, kMaxRank), "only tensors with up to ", kMaxRank,
          " dims are supported");
  const c10::IValue* dim = f.option("dim");
  if (dim == nullptr || (dim->isList() && dim->toListRef().empty())) return DimMask().set();
  const DimVector dims = dim->isList() ? dim->toDimVector() : DimVector{dim->toInt()};
  return at::dim_list_to_bitset(c10::IntArrayRef(dims), rank);
}

}  // namespace

RowWalk::RowWalk(Formula& f, DimMask reduced, bool keep_dims)
    : f_(f), reduced_(reduced), keep_dims_(keep_dims) {
  f.walk(f.tensor(0).sizes(), reduced);
}

RowWalk::RowWalk(Formula& f) : RowWalk(f, dims_option(f), f.option("keepdim", false)) {}

void RowWalk::give(int number, Value total, ScalarType dtype) const {
  const c10::IntArrayRef walked = f_.tensor(0).sizes();
  DimVector sizes;
  for (size_t dim = 0; dim < walked.size(); ++dim) {
    if (!reduced_[dim] || keep_dims_) sizes.push_back(reduced_[dim] ? 1 : walked[dim]);
  }
  const View result = f_.result(number, dtype, sizes);
  f_.write(keep_dims_ ? result : result.unsqueeze(reduced_, std::ssize(walked)),
           f_.cast(total, dtype));
}

Value RowWalk::place(ScalarType dtype) const {
  const c10::IntArrayRef walked = f_.tensor(0).sizes();
  DimVector strides(walked.size());
  int64_t stride = 1;
  for (size_t dim = walked.size(); dim-- > 0;) {
    if (reduced_[dim]) strides[dim] = std::exchange(stride, stride * walked[dim]);
  }
  return f_.index(strides, dtype);
}

bool has_short_rows(const Formula& f, const View& input, DimMask reduced) {
  // What 256 threads hold in four vectors each, of 16-bit floats. Wider ones take a few turns.
  constexpr int64_t kShortRow = 8192;
  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    if (reduced[dim] && input.sizes[dim] > 1 && input.strides[dim] == 1)
      return f.row_length() <= kShortRow;
  }
  return false;
}

std::array<Expression, 2> peak_and_sum(Formula& f, const Expression& x, bool staged) {
  if (staged) {
    const Expression peak = x.reduce(Reducer::kMaximum);
    return {peak, (x - peak).apply("decay").reduce(Reducer::kSum)};
  }
  const auto parts = f.reduce_parts(Reducer::kExponentials, {x, x.like(1)});
  return {Expression(f, parts[0]), Expression(f, parts[1])};
}

Moments moments_of(Formula& f, const Expression& x) {
  if (c10::isComplexType(x.dtype())) {
    const Expression mean = x.reduce(Reducer::kSum) * (1 / static_cast<double>(f.row_length()));
    const Expression distance = magnitude(f, x - mean);
    return {mean, (distance * distance).reduce(Reducer::kSum)};
  }
  const auto parts = f.reduce_parts(Reducer::kMoments, {x.like(1), x, x.like(0)});
  const Expression mean(f, parts[1]);
  // No distance from an infinite mean is a number.
  return {mean, Expression(f, parts[2]) + (mean - mean)};  // NOLINT(misc-redundant-expression)
}

Expression magnitude(Formula& f, const Expression& x) {
  return {f, f.apply("abs", c10::toRealValueType(x.dtype()), {x})};
}

Expression norm_of(Formula& f, const Expression& x, double order) {
  if (order == 0) return x.like(x.is("ne", 0)).reduce(Reducer::kSum);
  if (f.row_length() == 1) return x;  // which its square might not survive
  if (order == 1) return x.reduce(Reducer::kSum);
  if (order == 2) return (x * x).reduce(Reducer::kSum).apply("sqrt");
  if (order == INFINITY) return x.reduce(Reducer::kMaximum).apply("maximum", 0);
  if (order == -INFINITY) return x.reduce(Reducer::kMinimum);
  const Expression powers(f, f.apply_costly("pow", x.dtype(), {x, x.like(order)}));
  return powers.reduce(Reducer::kSum).apply("pow", 1 / order);
}

}  // namespace tk
