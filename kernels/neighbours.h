// nextafter. It counts in the format's own bits, and so no denormal is an operand.

// Of two numbers that are not NaN, given as their upper words, whose top bit is the sign, and their
// lower ones. `unit` is the last bit of a format that has only an upper word, and otherwise 0.
inline Words next_words(Words from, Words to, uint unit) {
  const uint sign = 0x80000000u;
  bool from_zero = (from.y << 1 | from.x) == 0u;
  if ((from.x == to.x && from.y == to.y) || (from_zero && (to.y << 1 | to.x) == 0u)) return to;
  if (from_zero) from.y = to.y & sign;
  bool outward = (from.y ^ to.y) < sign && (from.y == to.y ? from.x < to.x : from.y < to.y);
  if (unit != 0u) return make_words(0u, outward ? from.y + unit : from.y - unit, 0u, 0u);
  return outward ? make_words(from.x + 1u, from.y + uint(from.x == ~0u), 0u, 0u)
                 : make_words(from.x - 1u, from.y - uint(from.x == 0u), 0u, 0u);
}

inline uint next_bits(uint from, uint to, uint unit) {
  return next_words(make_words(0u, from, 0u, 0u), make_words(0u, to, 0u, 0u), unit).y;
}

inline float op_nextafter(float a, float b) {
  return isnan(a) ? a : isnan(b) ? b : float_from_bits(next_bits(bits_of(a), bits_of(b), 1u));
}

inline float op_nextafter_bfloat16(float a, float b) {
  return isnan(a) ? a : isnan(b) ? b : float_from_bits(next_bits(bits_of(a), bits_of(b), 1u << 16));
}

inline float op_nextafter_float16(float a, float b) {
  uint next = next_bits(float16_from_float(a) << 16, float16_from_float(b) << 16, 1u << 16);
  return isnan(a) ? a : isnan(b) ? b : float_from_float16(next >> 16);
}

#if USES_FLOAT64
inline double op_nextafter(double a, double b) {
  Words next = next_words(words_of(a), words_of(b), 0u);
  return isnan(a) ? a : isnan(b) ? b : double_from_words(next.x, next.y);
}
#endif
