#include "ops/formula.h"
#include "ops/meanings.h"

namespace tk {
namespace {

constexpr int kAbsent = -1;

Value extreme(Formula& f, std::string_view function) {
  const ScalarType dtype = f.promote({0, 1});
  f.check(!c10::isComplexType(dtype), "complex numbers have no order; compare their abs()");
  return f.apply(function, dtype, {f.read(0, dtype), f.read(1, dtype)});
}

// The upper bound is applied last, so it wins where the bounds cross.
Value bounded(Formula& f, int lower, int upper) {
  const int first = lower != kAbsent ? lower : upper;
  const int last = upper != kAbsent ? upper : lower;
  const bool scalars = f.is_scalar(first);
  const ScalarType dtype = f.promote({0, first, last});
  f.require(dtype, !scalars && first == last ? ~kComplexes : kIntegers | kReals);
  if (scalars) f.set_out_dtype(Formula::OutDtype::kSame);
  const auto bound = [&](int argument) {
    return scalars ? f.checked_constant(f.number(argument), wide(dtype)) : f.read(argument, dtype);
  };
  // The result is one of three values, so it is enough to round once.
  Value value = f.read(0, dtype);
  if (lower != kAbsent) value = f.apply("maximum", wide(dtype), {value, bound(lower)});
  if (upper != kAbsent) value = f.apply("minimum", wide(dtype), {value, bound(upper)});
  return f.cast(value, dtype);
}

}  // namespace

Value maximum(Formula& f) { return extreme(f, "maximum"); }
Value minimum(Formula& f) { return extreme(f, "minimum"); }

Value clamp(Formula& f) {
  f.check(f.has(1) || f.has(2), "At least one of 'min' or 'max' must not be None");
  return bounded(f, f.has(1) ? 1 : kAbsent, f.has(2) ? 2 : kAbsent);
}

Value clamp_min(Formula& f) { return bounded(f, 1, kAbsent); }
Value clamp_max(Formula& f) { return bounded(f, kAbsent, 1); }

Value where(Formula& f) {
  f.check(f.dtype(0) == at::kBool || f.dtype(0) == at::kByte,
          "expected condition to be a boolean tensor, but got a tensor with dtype ", f.dtype(0));
  const ScalarType dtype = f.promote({1, 2});
  f.set_out_dtype(Formula::OutDtype::kSame);
  for (const int choice : {1, 2}) {
    if (f.is_scalar(choice)) check_fits(f.number(choice), wide(dtype));
  }
  return f.apply("where", dtype, {f.read(0, at::kBool), f.read(1, dtype), f.read(2, dtype)});
}

Value masked_fill(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  f.check(f.dtype(1) == at::kBool, "only boolean masks are supported, but got a mask with dtype ", f.dtype(1));
  f.check(f.is_scalar(2) || f.tensor(2).dim() == 0, "only a 0-dimensional value tensor is supported");
  f.set_out_dtype(Formula::OutDtype::kSame);
  f.set_contiguous();
  const Value value = f.is_number(2) ? f.checked_constant(f.number(2), dtype) : f.read(2, dtype);
  return f.apply("where", dtype, {f.read(1, at::kBool), value, f.read(0, dtype)});
}

}  // namespace tk
