// The format and conversions of int64_t. glsl/int64.glsl has them for a device that lacks the type.

inline int64_t decode_int64(Words stored) {
  return int64_t(uint64_t(stored.y) << 32 | uint64_t(stored.x));
}

inline Words encode_int64(int64_t value) {
  return make_words(uint(value), uint(value >> 32), 0u, 0u);
}

#define to_int64 int64_t
#define int64_to_bool bool
#define int64_to_int int
#define int64_to_float float
#define int64_to_double double
