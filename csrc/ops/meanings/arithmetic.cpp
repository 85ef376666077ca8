#include <ATen/core/Formatting.h>

#include "ops/meanings/sections.h"

namespace tk {
namespace {

constexpr int kNumbers = kIntegers | kReals | kComplexes;

bool is_integral(ScalarType dtype) { return c10::isIntegralType(dtype, /*includeBool=*/true); }

c10::Scalar negated(const c10::Scalar& number) { return -number; }
c10::Scalar real_inverse(const c10::Scalar& number) { return 1.0 / number.toDouble(); }
c10::Scalar complex_inverse(const c10::Scalar& number) { return 1.0 / number.toComplexDouble(); }

// a + alpha * b, or a - alpha * b.
Value add_scaled(Formula& f, int a, int b, bool subtract) {
  f.check_dtypes(
      !subtract || (f.dtype(a) != at::kBool && f.dtype(b) != at::kBool),
      "Subtraction with a bool tensor is not supported; use logical_xor() or logical_not()");
  const ScalarType dtype = f.promote({a, b});
  const ScalarType alpha = f.dtype(2);
  f.check(alpha != at::kBool || dtype == at::kBool,
          "Boolean alpha only supported for Boolean results");
  f.check(!is_integral(dtype) || is_integral(alpha),
          "For integral input tensors, argument alpha must not be a floating point number, got ",
          f.given(2));
  f.check(!c10::isComplexType(alpha) || c10::isComplexType(dtype),
          "For non-complex input tensors, argument alpha must not be a complex number, got ",
          f.given(2));
  const Value first = f.read_wide(a, dtype);
  const Value second = f.read_wide(b, dtype);
  // A complex infinity times 1 has a NaN part, and PyTorch does multiply.
  if (alpha != at::kBool && f.equals(2, 1) && !c10::isComplexType(dtype)) {
    return f.apply(subtract ? "sub" : "add", dtype, {first, second});
  }
  f.depends_on_position();
  return f.apply("multiply_add", dtype,
                 {f.checked_scalar(2, wide(dtype), subtract ? negated : as_given), second, first});
}

// Whether the number's reciprocal is a denormal of `dtype`, which a device may flush to zero.
bool has_denormal_inverse(Formula& f, int argument, ScalarType dtype) {
  if (c10::isComplexType(dtype) || f.surely_fits(argument, dtype)) return false;
  return std::abs(f.number(argument).toDouble()) > (dtype == at::kDouble ? 0x1p1022 : 0x1p126);
}

// The quotient of the first two arguments, rounded to `rounded`. A number divides by its
// reciprocal.
Value true_quotient(Formula& f, ScalarType dtype, ScalarType rounded) {
  const Value dividend = f.read_wide(0, dtype);
  const Value divisor = f.read_wide(1, dtype);
  if (!f.is_number(1) || has_denormal_inverse(f, 1, wide(dtype)))
    return f.apply("div", rounded, {dividend, divisor});
  const Derive inverse = c10::isComplexType(dtype) ? complex_inverse : real_inverse;
  return f.apply("mul", rounded, {dividend, f.scalar(1, wide(dtype), inverse)});
}

Value rounded_quotient(Formula& f, bool floor) {
  const ScalarType dtype = f.promote({0, 1});
  f.require(dtype, kIntegers | kReals);
  f.depends_on_position();
  if (is_integral(dtype)) f.may_raise();
  if (floor || is_integral(dtype)) {
    return f.apply_costly(floor ? "div_floor" : "div_trunc", dtype,
                          {f.read(0, dtype), f.read_wide(1, dtype)});
  }
  return f.apply("trunc", dtype, {true_quotient(f, dtype, f.is_number(1) ? wide(dtype) : dtype)});
}

Value general_power(Formula& f, ScalarType dtype, Value base, Value exponent) {
  f.require(dtype, kNumbers);
  f.depends_on_position();
  if (wide(dtype) != dtype) return f.apply("pow_narrow", dtype, {base, exponent});
  return f.apply_costly("pow", dtype, {base, exponent});
}

// Small whole and half exponents need no logarithm.
Value power_of_number(Formula& f, ScalarType dtype) {
  const Value base = f.read(0, dtype);
  const auto is = [&](double value) { return f.equals(1, value); };
  const auto times = [&](Value a, Value b) { return f.apply("mul", wide(dtype), {a, b}); };
  if (is(0)) return f.constant(1, dtype);
  if (is(1)) return base;
  if (is(2)) return f.cast(times(base, base), dtype);
  if (!is(-0.5) || wide(dtype) != dtype) f.depends_on_position();
  if (is(3)) return f.cast(times(times(base, base), base), dtype);
  if (is(4)) {
    const Value square = times(base, base);
    return f.cast(times(square, square), dtype);
  }
  if (!is_integral(dtype)) {
    if (is(0.5)) return f.apply("sqrt", dtype, {base});
    if (is(-0.5)) return f.apply("rsqrt", dtype, {base});
    if (is(-1)) return f.apply("reciprocal", dtype, {base});
    if (is(-2)) {
      const Value inverse = f.apply("reciprocal", wide(dtype), {base});
      return f.cast(times(inverse, inverse), dtype);
    }
  }
  return general_power(f, dtype, base,
                       f.is_scalar(1) ? f.checked_scalar(1, dtype) : f.scalar(1, dtype));
}

// self + value * (tensor1 <function> tensor2)
Value add_combined(Formula& f, std::string_view function, int kinds) {
  const ScalarType dtype = f.promote({0, 1, 2});
  f.require(dtype, kinds);
  f.depends_on_position();
  const Value self = f.read(0, dtype);
  const Value first = f.read(1, dtype);
  const Value second = f.read_wide(2, dtype);
  if (function == "mul" && f.equals(3, 1)) {
    return f.apply("multiply_add", dtype, {first, second, self});
  }
  return f.apply(
      "multiply_add", dtype,
      {f.checked_scalar(3, wide(dtype)), f.apply(function, wide(dtype), {first, second}), self});
}

Value add(Formula& f) { return add_scaled(f, 0, 1, /*subtract=*/false); }
Value sub(Formula& f) { return add_scaled(f, 0, 1, /*subtract=*/true); }
Value rsub(Formula& f) { return add_scaled(f, 1, 0, /*subtract=*/true); }

Value mul(Formula& f) {
  const ScalarType dtype = f.promote({0, 1});
  return f.apply("mul", dtype, {f.read_wide(0, dtype), f.read_wide(1, dtype)});
}

Value div(Formula& f) {
  const c10::IValue* mode = f.option("rounding_mode");
  if (mode == nullptr) {
    const ScalarType dtype = floating(f.promote({0, 1}));
    return true_quotient(f, dtype, dtype);
  }
  const std::string_view rounding = mode->toStringView();
  f.check(rounding == "floor" || rounding == "trunc",
          "expected rounding_mode to be one of None, 'trunc', or 'floor' but found '", rounding,
          "'");
  return rounded_quotient(f, rounding == "floor");
}

Value floor_divide(Formula& f) { return rounded_quotient(f, /*floor=*/true); }

Value pow(Formula& f) {
  const ScalarType dtype = f.promote({0, 1});
  if (f.is_scalar(1)) {
    f.check(!is_integral(dtype) || f.number(1).toDouble() >= 0,
            "Integers to negative integer powers are not allowed, got ", f.given(1));
    return power_of_number(f, dtype);
  }
  if (f.is_scalar(0)) {
    f.set_contiguous();
    if (f.equals(0, 1)) return f.constant(1, dtype);
  }
  if (f.is_number(1)) {
    f.require(dtype, kNumbers);
    return power_of_number(f, dtype);
  }
  const Value base = f.read(0, dtype);
  return general_power(f, dtype, base, f.read(1, dtype));
}

Value lerp(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  f.check(f.dtype(1) == dtype, "expected dtype ", dtype, " for `end` but got dtype ", f.dtype(1));
  const bool promotes = !f.is_scalar(2) && f.tensor(2).dim() == 0;
  f.check(f.is_scalar(2) || promotes || f.dtype(2) == dtype, "expected dtype ", dtype,
          " for `weight` but got dtype ", f.dtype(2));
  const ScalarType common = promotes ? f.promote({0, 1, 2}) : dtype;
  f.require(common, kReals | kComplexes);
  f.depends_on_position();
  if (!f.is_scalar(2) && !promotes) f.set_out_dtype(Formula::OutDtype::kSame);
  const Value from = f.read(0, common);
  const Value to = f.read(1, common);
  return f.apply(
      "lerp", common,
      {from, to, f.is_scalar(2) ? f.checked_scalar(2, wide(common)) : f.read_wide(2, common)});
}

Value addcmul(Formula& f) { return add_combined(f, "mul", kNumbers); }

Value addcdiv(Formula& f) {
  f.check(!is_integral(f.dtype(1)) || !is_integral(f.dtype(2)),
          "Integer division with addcdiv is not supported; use div() with a rounding_mode");
  return add_combined(f, "div", kReals | kComplexes);
}

}  // namespace

Rows arithmetic_rows() {
  constexpr std::string_view kArithmetic = "Tensor Scalar out Scalar_out";
  return {
      {"add", kArithmetic, add, kEveryDoor, kTakesNumbers},
      {"sub", kArithmetic, sub, kEveryDoor, kTakesNumbers},
      {"rsub", "Tensor Scalar", rsub, kEveryDoor},
      {"mul", kArithmetic, mul, kEveryDoor, kTakesNumbers},
      {"div", "Tensor Tensor_mode Scalar Scalar_mode out out_mode Scalar_out Scalar_mode_out", div,
       kEveryDoor, kTakesNumbers},
      {"floor_divide", "default Tensor Scalar out Scalar_out", floor_divide, kEveryDoor,
       kTakesNumbers},
      {"pow",
       "Tensor_Tensor Tensor Tensor_Scalar Scalar Tensor_Tensor_out Tensor_Scalar_out Scalar_out",
       pow, kEveryDoor},
      {"lerp", kTensorOrScalar, lerp, kEveryDoor},
      {"addcmul", kTensors, addcmul, kEveryDoor},
      {"addcdiv", kTensors, addcdiv, kEveryDoor},
  };
}

}  // namespace tk
