// A rank is a value and its place in a row as one integer, which is greater for a greater value,
// and then for an earlier place. NaN is the greatest, and zeros are equal.
//
//   | 32 bits: the value, as an ordered integer | 31 bits: ~place | the sign of a real |

inline int64_t op_rank(int value, int place) {
  return decode_int64(make_words(~uint(place) << 1, uint(value), 0u, 0u));
}

inline int64_t op_rank(float value, int place) {
  uint sign = bits_of(value) >> 31;
  int magnitude = int(bits_of(value) & 0x7fffffffu);
  int ordered = magnitude > 0x7f800000 ? 0x7fffffff : sign != 0u ? -magnitude : magnitude;
  return op_bitwise_or(op_rank(ordered, place), to_int64(int(sign)));
}

inline int op_ranked_integer(int64_t rank) { return int(encode_int64(rank).y); }
inline int op_ranked_place(int64_t rank) { return int(~encode_int64(rank).x >> 1); }

inline float op_ranked_real(int64_t rank) {
  return float_from_bits(uint(abs(op_ranked_integer(rank))) | encode_int64(rank).x << 31);
}
