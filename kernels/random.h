// Random numbers from Philox 4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2,
// 3"). A key names a stream of words, and element n of a tensor takes word n:
//
//   block    0               1
//   word     0   1   2   3   4   5   6   7
//   pair     even odd even odd ...
//
// An index comes as its `low` and `high` 32 bits, since a device may have no wider integers.

inline Words philox(Words counter, uint key0, uint key1) {
  const uint multiplier0 = 0xd2511f53u;
  const uint multiplier1 = 0xcd9e8d57u;
  UNROLL for (int turn = 0; turn < 10; ++turn) {
    counter = make_words(
        multiply_high(multiplier1, counter.z) ^ counter.y ^ key0, multiplier1 * counter.z,
        multiply_high(multiplier0, counter.x) ^ counter.w ^ key1, multiplier0 * counter.x);
    key0 += 0x9e3779b9u;
    key1 += 0xbb67ae85u;
  }
  return counter;
}

// The indices of an aligned run are written as `first | j`. With `| 3` a compiler sees that four of
// them have one block, and computes it once.
inline Words block_of(int low, int high, int key0, int key1) {
  return philox(make_words((uint(low) | 3u) >> 2, uint(high), 0u, 0u), uint(key0), uint(key1));
}

inline int op_random_even(int low, int high, int key0, int key1) {
  Words block = block_of(low, high, key0, key1);
  return int(((low | 1) & 2) != 0 ? block.z : block.x);
}

inline int op_random_odd(int low, int high, int key0, int key1) {
  Words block = block_of(low, high, key0, key1);
  return int(((low | 1) & 2) != 0 ? block.w : block.y);
}

inline int op_random_word(int low, int high, int key0, int key1) {
  int even = op_random_even(low, high, key0, key1);
  int odd = op_random_odd(low, high, key0, key1);
  return (low & 1) != 0 ? odd : even;
}

// Strictly between 0 and 1, with all of the word's bits near 0, where a logarithm needs them.
inline float op_random_fraction(int word) {
  precise float fraction = (float(uint(word)) + 0.5f) * 2.3283064365386963e-10f;  // 2^-32
  return min(fraction, float_from_bits(0x3f7fffffu));
}

#if USES_FLOAT64
inline double op_random_fraction(int word, int next) {
  const double step = double(2.3283064365386963e-10f);
  precise double fraction =
      ((double(uint(next)) + double(0.5f)) * step + double(uint(word))) * step;
  return min(fraction, double_from_words(0xffffffffu, 0x3fefffffu));
}
#endif

// Box and Muller's sqrt(-2 log(fraction)) cos(2 pi turns). Errors of 2^-21 in the logarithm and the
// cosine are lost in the noise, so it does without the slow paths of op_log and op_cos. The cosine
// is the sine of an angle within a quarter turn of 0, by Taylor's series.
inline float op_random_gaussian(float fraction, float turns) {
  precise float radius = sqrt(max(normal_log2(fraction) * -1.38629436f, 1e-30f));
  precise float angle = (0.25f - abs(turns - floor(turns + 0.5f))) * 6.28318531f;
  precise float square = angle * angle;
  precise float series = fma(square, -2.50521084e-8f, 2.75573192e-6f);
  series = fma(series, square, -1.98412698e-4f);
  series = fma(series, square, 8.33333333e-3f);
  series = fma(series, square, -1.66666667e-1f);
  precise float result = radius * fma(series * square, angle, angle);
  return result;
}

// (word * range + carried) / 2^32, all unsigned: a step in scaling a fraction of several words.
inline int op_random_scaled(int word, int range, int carried) {
  uint low = uint(word) * uint(range) + uint(carried);
  return int(multiply_high(uint(word), uint(range)) + uint(low < uint(carried)));
}

#if USES_INT64
inline int64_t unsigned_word(uint word) { return decode_int64(one_word(word)); }

inline int64_t op_random_scaled(int word, int64_t range, int64_t carried) {
  uint lower = uint(op_random_scaled(word, int64_to_int(range), int64_to_int(carried)));
  return op_multiply_add(unsigned_word(uint(word)), unsigned_word(encode_int64(range).y),
                         op_add(unsigned_word(encode_int64(carried).y), unsigned_word(lower)));
}

inline int op_random_high(int64_t index) { return int(encode_int64(index).y); }
#endif
