// The kin of exp and log, for a Real.

#if NEEDS_EXPM1
// e^r - 1, for r up to (ln 2) / 2 in size.
precise Real small_expm1(Real r) { return fma(r * r, expm1_series(r), r); }

// The p for which e^a = 2^exponent (1 + p). The first part of ln 2 is short, so its product is
// exact.
precise Real reduced_expm1(Real a, out int exponent) {
  Real whole = roundEven(a * Real(LOG2_E));
  exponent = int(whole);
  precise Real rest = a - whole * BY_WIDTH(0.693145752, 0.6931471805601177lf);
  return small_expm1(fma(whole, -BY_WIDTH(1.42860677e-6, -1.7239444525614835e-13lf), rest));
}

// While 2^exponent is a normal number.
precise Real moderate_expm1(Real a) {
  int exponent;
  Real p = reduced_expm1(a, exponent);
  Real scale = with_exponent(Real(1), exponent);
  return fma(scale, p, scale - Real(1));
}

// Beyond this, 1 is lost beside e^a.
#define DWARFS_ONE Real(40)

precise Real op_expm1(Real a) {
  if (a > DWARFS_ONE) return op_exp(a);
  return with_sign_of(moderate_expm1(op_maximum(a, -DWARFS_ONE)), a);
}
#endif

#if NEEDS_EXP2
precise Real op_exp2(Real a) {
  const Real reach = BY_WIDTH(160, 1100);
  Real bounded = op_maximum(op_minimum(a, reach), -reach);
  Real whole = roundEven(bounded);
  return times_power_of_two(Real(1) + small_expm1((bounded - whole) * Real(LN_OF_2)), int(whole));
}
#endif

#if NEEDS_SIGMOID
// From e^-|a|, which cannot overflow, so that the divisor is between 1 and 2.
precise Real op_sigmoid(Real a) {
  int exponent;
  Real p = reduced_expm1(op_maximum(-abs(a), BY_WIDTH(-110, -750)), exponent);
  Real small = times_power_of_two(Real(1) + p, exponent);
  Real sum = Real(1) + small;
  Real numerator = a < Real(0) ? small : Real(1);
  return sum == Real(1) ? numerator : moderate_quotient(numerator, sum);
}

precise Real op_silu(Real a) { return a * op_sigmoid(a); }
#endif

#if NEEDS_TANH
precise Real op_tanh(Real a) {
  Real grown = moderate_expm1(op_minimum(Real(2) * abs(a), DWARFS_ONE));
  Real sum = grown + Real(2);
  return sum == Real(2) ? a : with_sign_of(moderate_quotient(grown, sum), a);
}
#endif

#if NEEDS_SINH
// e^a / 2, which is finite for longer than e^a.
precise Real half_exp(Real a) {
  int exponent;
  Real p = reduced_expm1(op_minimum(a, BY_WIDTH(90, 711)), exponent);
  return times_power_of_two(Real(1) + p, exponent - 1);
}

precise Real op_sinh(Real a) {
  if (abs(a) > DWARFS_ONE) return with_sign_of(half_exp(abs(a)), a);
  Real grown = moderate_expm1(abs(a));
  Real sum = grown + Real(1);
  return sum == Real(1) ? a : with_sign_of(Real(0.5) * (grown + moderate_quotient(grown, sum)), a);
}

precise Real op_cosh(Real a) {
  Real larger = half_exp(abs(a));
  return abs(a) > DWARFS_ONE ? larger : larger + moderate_quotient(Real(0.25), larger);
}
#endif

#if NEEDS_LOG1P
// What rounding takes from 1 + a comes back through the logarithm's slope.
precise Real op_log1p(Real a) {
  Real sum = Real(1) + a;
  Real correction = moderate_quotient(a - (sum - Real(1)), sum);
  bool is_corrected = sum > Real(0) && sum < BY_WIDTH(0x1000000, 9007199254740992.0lf);
  return sum == Real(1) ? a : op_log(sum) + (is_corrected ? correction : Real(0));
}
#endif

#if NEEDS_ASINH
// Beyond this, 1 is lost beside a^2, and both asinh and acosh are ln 2a.
#define SQUARE_DWARFS_ONE Real(0x10000000)

precise Real op_asinh(Real a) {
  Real size = abs(a);
  bool vast = size > SQUARE_DWARFS_ONE;
  Real excess = op_div(size * size, Real(1) + op_sqrt(fma(size, size, Real(1))));
  return with_sign_of(
      op_log1p(vast ? size - Real(1) : size + excess) + (vast ? Real(LN_OF_2) : Real(0)), a);
}

precise Real op_acosh(Real a) {
  Real above = a - Real(1);
  bool vast = a > SQUARE_DWARFS_ONE;
  Real sum = above + op_sqrt(fma(above, above, above + above));
  Real result = op_log1p(vast ? above : sum) + (vast ? Real(LN_OF_2) : Real(0));
  return a < Real(1) ? Real(NOT_A_NUMBER) : result;
}

precise Real op_atanh(Real a) {
  return with_sign_of(Real(0.5) * op_log1p(op_div(Real(2) * abs(a), Real(1) - abs(a))), a);
}
#endif
