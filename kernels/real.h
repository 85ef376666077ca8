// Scalar functions of a real Number. Those that lean on a math library (div, sqrt, exp and so on)
// are in cuda/math.cuh and glsl/math.glsl.

inline Number op_multiply_add(Number a, Number b, Number c) {
  precise Number result = fma(a, b, ADDEND(c));
  return result;
}

inline Number op_trunc(Number a) { return trunc(a); }
inline Number op_floor(Number a) { return floor(a); }
inline Number op_ceil(Number a) { return ceil(a); }
inline Number op_reciprocal(Number a) { return op_div(Number(1), a); }

#if USES_div_floor
// Python's floor division: through the exact remainder, since a / b may round up to an integer.
inline Number op_div_floor(Number a, Number b) {
  const Number zero = Number(0);
  const Number vast = Number(1152921504606846976.0f);  // 2^60
  // The remainder of small operands could be denormal, and be flushed.
  Number scale = abs(a) < vast && abs(b) < Number(1) ? vast : Number(1);
  a = op_mul(a, scale);
  b = op_mul(b, scale);
  Number ratio = op_div(a, b);
  // No remainder can change a vast quotient, and finding one would take long.
  if (b == zero || (abs(ratio) >= vast && !isinf(a))) return ratio;
  Number rest = truncated_remainder(a, b);
  Number whole = op_div(op_sub(a, rest), b);
  if (rest != zero && (b < zero) != (rest < zero)) whole = op_sub(whole, Number(1));
  if (whole == zero) return with_sign_of(zero, ratio);
  Number below = floor(whole);
  return op_sub(whole, below) > Number(0.5f) ? below + Number(1) : below;
}
#endif

// Starts from the nearer end, so that weights of 0 and 1 are exact.
inline Number op_lerp(Number from, Number to, Number weight) {
  Number span = op_sub(to, from);
  return abs(weight) < Number(0.5f) ? op_multiply_add(weight, span, from)
                                    : op_multiply_add(op_sub(weight, Number(1)), span, to);
}
