// The part of math.glsl that float and double share: included once for each Real.

// GLSL's min and max may drop a NaN.
Real op_maximum(Real a, Real b) { return a > b || isnan(a) ? a : b; }
Real op_minimum(Real a, Real b) { return a < b || isnan(a) ? a : b; }

Real op_round(Real a) { return roundEven(a); }

int to_byte(Real value) { return int(value); }

// C's fmod, by long division: every subtraction is exact.
Real truncated_remainder(Real a, Real b) {
  if (isinf(a) || isnan(a) || isnan(b)) return Real(NOT_A_NUMBER);
  precise Real rest = abs(a);
  while (rest >= abs(b) && exponent_only(b) != Real(0)) {
    precise Real multiple = mantissa_only(b) * exponent_only(rest);
    rest -= multiple > rest ? multiple * Real(0.5) : multiple;
  }
  return with_sign_of(rest < abs(b) ? rest : Real(0), a);
}
