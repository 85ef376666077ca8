// The part of math.glsl that float and double share: included once for each Real.

// GLSL's min and max may drop a NaN.
Real op_maximum(Real a, Real b) { return a > b || isnan(a) ? a : b; }
Real op_minimum(Real a, Real b) { return a < b || isnan(a) ? a : b; }

Real op_round(Real a) { return roundEven(a); }

int to_byte(Real value) { return int(value); }

// What rounding took from `product`, which is a * b.
Real product_error(Real a, Real b, Real product) {
#if FUSES_MULTIPLY_ADD
  precise Real error = fma(a, b, -product);
#else
  Real a_high = high_half(a);
  Real b_high = high_half(b);
  precise Real a_low = a - a_high;
  precise Real b_low = b - b_high;
  precise Real error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
  return error;
}

// a * b + c where the two nearly cancel, with the product unrounded.
Real residual(Real a, Real b, Real c) {
#if FUSES_MULTIPLY_ADD
  precise Real result = fma(a, b, c);
#else
  precise Real product = a * b;
  precise Real result = product + c + product_error(a, b, product);
#endif
  return result;
}

// Between 2^-48 and 2^48 in size. Such numbers suit the built-ins, and neither their quotients nor
// the corrections that count for those come near the denormals.
bool is_moderate(Real value) { return uint(exponent_of(value) + 48) < 96u; }

// Brings the size of `value` between 1 and 2, and returns the exponent that was taken out. Zeros,
// infinities and NaNs stay as they are. A denormal is no operand here, so it cannot be flushed.
int take_exponent(inout Real value) {
  int exponent = exponent_of(value);
  if (exponent > MAX_EXPONENT) return 0;
  if (exponent == -MAX_EXPONENT) {
    precise Real enlarged = abs(with_exponent(value, 0)) - Real(1);
    if (enlarged == Real(0)) return 0;
    exponent += exponent_of(enlarged) + 1;
    value = with_sign_of(enlarged, value);
  }
  value = with_exponent(value, 0);
  return exponent;
}

// For a value near 1. In two factors, because 2^exponent alone may overflow or be denormal.
Real times_power_of_two(Real value, int exponent) {
  int bounded = clamp(exponent, -3 * MAX_EXPONENT / 2, 3 * MAX_EXPONENT / 2);
  int first = bounded >> 1;
  precise Real result =
      value * with_exponent(Real(1), first) * with_exponent(Real(1), bounded - first);
  return result;
}

// One Newton step on the exact residual leaves an error far below the last rounding's, so exact
// quotients come out exact. `a` may also be zero.
Real moderate_quotient(Real a, Real b) {
  Real inverse = rough_reciprocal(b);
  precise Real rough = a * inverse;
  precise Real refined = fma(residual(-rough, b, a), inverse, rough);
  return with_sign_of(refined, rough);  // the step loses the sign of a zero
}

Real op_div(Real a, Real b) {
  if ((is_moderate(a) || a == Real(0)) && is_moderate(b)) return moderate_quotient(a, b);
  int exponent = take_exponent(a);
  exponent -= take_exponent(b);
  if (is_moderate(a) && is_moderate(b))
    return times_power_of_two(moderate_quotient(a, b), exponent);
  // One of them is zero, infinite or NaN, so the size of an ordinary one makes no difference.
  precise Real special = a * with_sign_of(b == Real(0) ? Real(INFINITY)
                                          : isinf(b)   ? Real(0)
                                                       : abs(b),
                                          b);
  return special;
}

// Makes `value` moderate by taking out a power of 4, and returns the exponent of that.
int take_power_of_four(inout Real value) {
  if (is_moderate(value)) return 0;
  int exponent = take_exponent(value);
  if ((exponent & 1) != 0) value += value;
  return exponent >> 1;
}

Real op_sqrt(Real a) {
  int exponent = take_power_of_four(a);
  Real inverse = rough_rsqrt(a);
  precise Real rough = a * inverse;
  precise Real root = fma(residual(-rough, rough, a), Real(0.5) * inverse, rough) *
                      with_exponent(Real(1), exponent);
  return a < Real(0) ? Real(NOT_A_NUMBER) : is_moderate(a) ? root : a;
}

Real op_rsqrt(Real a) {
  int exponent = take_power_of_four(a);
  precise Real inverse = rough_rsqrt(a) * with_exponent(Real(1), -exponent);
  if (a == Real(0)) return with_sign_of(Real(INFINITY), a);
  return a == Real(INFINITY) ? Real(0) : a > Real(0) ? inverse : Real(NOT_A_NUMBER);
}

// C's fmod, by long division, for a `b` whose last bit is worth no less than a normal number. Then
// every subtraction is exact.
Real truncated_remainder(Real a, Real b) {
  if (isinf(a) || isnan(a) || !(abs(b) > Real(0))) return Real(NOT_A_NUMBER);
  precise Real rest = abs(a);
  while (rest >= abs(b)) {
    precise Real multiple = with_exponent(abs(b), exponent_of(rest));
    rest -= multiple > rest ? multiple * Real(0.5) : multiple;
  }
  return with_sign_of(rest, a);
}
