// Operators that take a number apart, exactly: its whole part, its remainder, its sign, its class.

#include <ATen/Dispatch.h>

#include <limits>

#include "engine/source.h"
#include "ops/meanings/elementwise.h"

namespace tk {
namespace {

Value whole_part(Formula& f) {
  const Value self = read_unpromoted(f, kIntegers | kReals);
  return c10::isFloatingType(f.dtype(0)) ? f.apply(f.name(), f.dtype(0), {self}) : self;
}

Value frac(Formula& f) {
  const Value self = read_unpromoted(f, kReals);
  return f.apply("sub", f.dtype(0), {self, f.apply("trunc", wide(f.dtype(0)), {self})});
}

Value modulo(Formula& f) {
  const ScalarType dtype = f.promote({0, 1});
  f.require(dtype, kIntegers | kReals);
  f.depends_on_position();
  if (!c10::isFloatingType(dtype)) f.may_raise();
  return f.apply_costly(f.name(), dtype, {f.read(0, dtype), f.read(1, dtype)});
}

Value sign(Formula& f) { return f.apply("sgn", f.dtype(0), {read_unpromoted(f, ~kComplexes)}); }

Value copysign(Formula& f) {
  const ScalarType dtype = floating(f.promote({0, 1}));
  f.require(dtype, kReals);
  return f.apply("copysign", dtype, {f.read(0, dtype), f.read(1, dtype)});
}

Value nextafter(Formula& f) {
  const ScalarType dtype = f.promote({0, 1});
  f.require(dtype, kReals);
  const std::string_view function = dtype == at::kHalf       ? "nextafter_float16"
                                    : dtype == at::kBFloat16 ? "nextafter_bfloat16"
                                                             : "nextafter";
  return f.apply(function, dtype, {f.read(0, dtype), f.read(1, dtype)});
}

Value signbit(Formula& f) {
  const Value self = read_unpromoted(f, ~kComplexes);
  return c10::isFloatingType(f.dtype(0))
             ? f.apply("signbit", at::kBool, {self})
             : f.apply("lt", at::kBool, {self, f.constant(0, f.dtype(0))});
}

bool is_exact(ScalarType dtype) { return c10::isIntegralType(dtype, /*includeBool=*/true); }

// `op_<name>`, which holds of no integer.
Value classify(Formula& f) {
  f.require(f.dtype(0), ~0);
  copies_to_out(f);
  const Value self = f.read(0, f.dtype(0));
  return is_exact(f.dtype(0)) ? f.constant(false, at::kBool) : f.apply(f.name(), at::kBool, {self});
}

Value is_infinity(Formula& f, double infinity) {
  const ScalarType dtype = f.dtype(0);
  f.check_dtypes(!c10::isComplexType(dtype), "complex infinities have no sign; use isinf()");
  const Value self = read_unpromoted(f, ~0);
  return is_exact(dtype) ? f.constant(false, at::kBool)
                         : f.apply("eq", at::kBool, {self, f.constant(infinity, dtype)});
}

Value isposinf(Formula& f) { return is_infinity(f, INFINITY); }
Value isneginf(Formula& f) { return is_infinity(f, -INFINITY); }

double largest(ScalarType dtype) {
  return AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "nan_to_num", [] {
    return static_cast<double>(std::numeric_limits<scalar_t>::max());
  });
}

Value nan_to_num(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  f.require(dtype, ~0);
  if (!is_computable(dtype)) f.refuse(c10::str("tkops has no kernels for '", dtype, "'"));
  const Value self = read_unpromoted(f, ~0);
  allocates_like(f, 0);
  if (is_exact(dtype)) return self;
  const ScalarType part = c10::toRealValueType(dtype);
  const auto replacement = [&](std::string_view name, double otherwise) {
    return f.constant(f.option(name, otherwise), part);
  };
  return f.apply("nan_to_num", dtype,
                 {self, replacement("nan", 0.0), replacement("posinf", largest(part)),
                  replacement("neginf", -largest(part))});
}

}  // namespace

Rows parts_rows() {
  return {
      {"floor", kTensors, whole_part, kPublic},
      {"ceil", kTensors, whole_part, kPublic},
      {"trunc", kTensors, whole_part, kPublic},
      {"frac", kTensors, frac, kPublic},
      {"fmod", kTensorOrScalar, modulo, kPublic},
      {"remainder", "Tensor Scalar Scalar_Tensor Tensor_out Scalar_out", modulo, kPublic},
      {"sign", kTensors, sign, kPublic},
      {"signbit", kTensors, signbit, kPublic},
      {"copysign", "Tensor Scalar out Scalar_out", copysign},
      {"nextafter", kTensors, nextafter},
      {"isnan", kTensors, classify, kPublic},
      {"isinf", kTensors, classify, kPublic},
      {"isfinite", "default", kFromParts, kNamed},
      {"isposinf", kTensors, isposinf, kPublic},
      {"isneginf", kTensors, isneginf, kPublic},
      {"nan_to_num", kTensors, nan_to_num, kPublic},
  };
}

}  // namespace tk
