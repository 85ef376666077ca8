// Scalar functions of an integer Number. Arithmetic wraps.

inline Number op_maximum(Number a, Number b) { return max(a, b); }
inline Number op_minimum(Number a, Number b) { return min(a, b); }
inline Number op_multiply_add(Number a, Number b, Number c) { return a * b + c; }
inline Number op_bitwise_and(Number a, Number b) { return a & b; }
inline Number op_bitwise_or(Number a, Number b) { return a | b; }
inline Number op_bitwise_xor(Number a, Number b) { return a ^ b; }
inline Number op_bitwise_not(Number a) { return ~a; }

// A kernel cannot raise, so a zero divisor gives all ones.
inline Number op_div_trunc(Number a, Number b) {
  if (b == Number(0)) return Number(-1);
  return b == Number(-1) ? -a : a / b;
}

inline Number op_div_floor(Number a, Number b) {
  Number truncated = op_div_trunc(a, b);
  return truncated - Number((a ^ b) < Number(0) && truncated * b != a);
}

#if NEEDS_FMOD
inline Number op_fmod(Number a, Number b) { return a - op_div_trunc(a, b) * b; }
inline Number op_remainder(Number a, Number b) { return a - op_div_floor(a, b) * b; }
#endif

#if USES_shift_left || USES_shift_right
// A count that is negative, or not below `bits`, shifts everything out.
inline Number op_shift_left(Number a, Number count, Number bits) {
  return count >= Number(0) && count < bits ? a << count : Number(0);
}

inline Number op_shift_right(Number a, Number count, Number bits) {
  return count >= Number(0) && count < bits ? a >> count : -Number(a < Number(0));
}
#endif

inline Number op_pow(Number base, Number exponent) {
  const Number one = Number(1);
  if (exponent < Number(0) && abs(base) != one) return Number(0);
  Number result = one;
  for (Number rest = exponent < Number(0) ? exponent & one : exponent; rest != Number(0);
       rest >>= 1) {
    if ((rest & one) == one) result *= base;
    base *= base;
  }
  return result;
}
