// Elements as stored (Words) and as computed with. Booleans and narrow integers compute as int,
// and 16-bit floats as float.

inline Words one_word(uint word) { return make_words(word, 0u, 0u, 0u); }

#if !NATIVE_FLOAT16
inline float float_from_float16(uint bits) {
  uint magnitude = bits & 0x7fffu;
  uint widened = (magnitude << 13) + (magnitude >= 0x7c00u ? 0x70000000u : 0x38000000u);
  if (magnitude < 0x400u) widened = bits_of(float(magnitude) * 5.9604644775390625e-8f);  // 2^-24
  return float_from_bits(widened | (bits & 0x8000u) << 16);
}

inline uint float16_from_float(float value) {
  uint magnitude = bits_of(value) & 0x7fffffffu;
  uint rounded = (magnitude - 0x38000000u + 0xfffu + (magnitude >> 13 & 1u)) >> 13;
  // Adding 0.5 rounds to a multiple of 2^-24, the spacing of float16's denormals.
  precise float denormal = float_from_bits(magnitude) + 0.5f;
  if (magnitude < 0x38800000u) rounded = bits_of(denormal) - 0x3f000000u;
  if (magnitude >= 0x47800000u) rounded = magnitude > 0x7f800000u ? 0x7e00u : 0x7c00u;
  return rounded | (bits_of(value) >> 16 & 0x8000u);
}
#endif

#if !NATIVE_BFLOAT16
inline uint bfloat16_from_float(float value) {
  uint bits = bits_of(value);
  return (isnan(value) ? 0x7fffffffu : bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}
#endif

inline int decode_bool(Words stored) { return int(stored.x != 0u); }
inline int decode_uint8(Words stored) { return int(stored.x); }
inline int decode_int8(Words stored) { return int(stored.x << 24) >> 24; }
inline int decode_int16(Words stored) { return int(stored.x << 16) >> 16; }
inline int decode_int32(Words stored) { return int(stored.x); }
inline float decode_float16(Words stored) { return float_from_float16(stored.x); }
inline float decode_bfloat16(Words stored) { return float_from_bits(stored.x << 16); }
inline float decode_float32(Words stored) { return float_from_bits(stored.x); }

inline Words encode_bool(bool value) { return one_word(uint(value)); }
inline Words encode_uint8(int value) { return one_word(uint(value) & 0xffu); }
inline Words encode_int8(int value) { return encode_uint8(value); }
inline Words encode_int16(int value) { return one_word(uint(value) & 0xffffu); }
inline Words encode_int32(int value) { return one_word(uint(value)); }
inline Words encode_float16(float value) { return one_word(float16_from_float(value)); }
inline Words encode_bfloat16(float value) { return one_word(bfloat16_from_float(value)); }
inline Words encode_float32(float value) { return one_word(bits_of(value)); }

#if USES_FLOAT64
inline double decode_float64(Words stored) { return double_from_words(stored.x, stored.y); }
inline Words encode_float64(double value) { return words_of(value); }
#endif
