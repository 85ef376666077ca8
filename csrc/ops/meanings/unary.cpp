#include <cmath>

#include "ops/meanings/elementwise.h"

namespace tk {
namespace {

Value neg(Formula& f) {
  f.check_dtypes(f.dtype(0) != at::kBool,
                 "Negation of a bool tensor is not supported; use logical_not()");
  return f.apply("neg", f.dtype(0), {read_unpromoted(f, ~kBools)});
}

Value abs(Formula& f) {
  if (!c10::isComplexType(f.dtype(0))) {
    return f.apply("abs", f.dtype(0), {read_unpromoted(f, ~kComplexes)});
  }
  f.check(!f.in_place(), "In-place abs is not supported for complex tensors");
  return f.apply("abs", c10::toRealValueType(f.dtype(0)), {f.read(0, f.dtype(0))});
}

Value sgn(Formula& f) { return f.apply("sgn", f.dtype(0), {read_unpromoted(f, ~0)}); }

Value round(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  const c10::IValue* option = f.option("decimals");
  const Value self = read_unpromoted(f, option != nullptr ? kReals : kIntegers | kReals);
  if (!c10::isFloatingType(dtype)) return self;
  const int64_t decimals = option != nullptr ? option->toInt() : 0;
  if (decimals == 0) return f.apply("round", dtype, {self});
  const Value scale = f.constant(std::pow(10.0, std::abs(decimals)), wide(dtype));
  const Value scaled = f.apply(decimals > 0 ? "mul" : "div", wide(dtype), {self, scale});
  return f.apply(decimals > 0 ? "div" : "mul", dtype,
                 {f.apply("round", wide(dtype), {scaled}), scale});
}

}  // namespace

Rows unary_rows() {
  return {
      {"neg", kTensors, neg, kEveryDoor},
      {"abs", kTensors, abs, kEveryDoor},
      {"sgn", kTensors, sgn, kEveryDoor},
      {"round", "default decimals out decimals_out", round, kEveryDoor},
      {"reciprocal", kTensors, real_function<Cost::kFew>, kEveryDoor},
      {"sqrt", kTensors, real_function<Cost::kFew>, kEveryDoor},
      {"rsqrt", kTensors, real_function<Cost::kFew>, kEveryDoor},
      {"exp", kTensors, real_function<Cost::kFew>, kEveryDoor},
      {"log", kTensors, real_function<Cost::kFew>, kEveryDoor},
  };
}

}  // namespace tk
