// Scalar functions of an integer Number. Arithmetic wraps.

inline Number op_maximum(Number a, Number b) { return max(a, b); }
inline Number op_minimum(Number a, Number b) { return min(a, b); }
inline Number op_multiply_add(Number a, Number b, Number c) { return a * b + c; }
inline Number op_bitwise_and(Number a, Number b) { return a & b; }
inline Number op_bitwise_or(Number a, Number b) { return a | b; }
inline Number op_bitwise_xor(Number a, Number b) { return a ^ b; }
inline Number op_bitwise_not(Number a) { return ~a; }
inline Number halved(Number a) { return a >> 1; }

// A kernel cannot raise, so a zero divisor gives all ones.
inline Number op_div_trunc(Number a, Number b) {
  if (b == Number(0)) return Number(-1);
  return b == Number(-1) ? -a : a / b;
}

#if USES_shift_left || USES_shift_right
// A count that is negative, or not below `bits`, shifts everything out.
inline Number op_shift_left(Number a, Number count, Number bits) {
  return count >= Number(0) && count < bits ? a << count : Number(0);
}

inline Number op_shift_right(Number a, Number count, Number bits) {
  return count >= Number(0) && count < bits ? a >> count : -Number(a < Number(0));
}
#endif
