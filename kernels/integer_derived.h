// Functions of an integer Number that are made from those of integer.h. They use no operator, since
// the Number may be a struct, and to_number() makes one of an int.

#if NEEDS_QUOTIENT
inline Number op_div_floor(Number a, Number b) {
  Number truncated = op_div_trunc(a, b);
  bool rounded_up = op_lt(op_bitwise_xor(a, b), to_number(0)) && op_ne(op_mul(truncated, b), a);
  return op_sub(truncated, to_number(rounded_up));
}

inline Number op_fmod(Number a, Number b) { return op_sub(a, op_mul(op_div_trunc(a, b), b)); }
inline Number op_remainder(Number a, Number b) { return op_sub(a, op_mul(op_div_floor(a, b), b)); }
#endif

#if USES_pow
inline Number op_pow(Number base, Number exponent) {
  Number zero = to_number(0);
  Number one = to_number(1);
  if (op_lt(exponent, zero)) {
    if (op_ne(op_abs(base), one)) return zero;
    exponent = op_bitwise_and(exponent, one);
  }
  Number result = one;
  for (; op_ne(exponent, zero); exponent = halved(exponent)) {
    if (op_eq(op_bitwise_and(exponent, one), one)) result = op_mul(result, base);
    base = op_mul(base, base);
  }
  return result;
}
#endif
