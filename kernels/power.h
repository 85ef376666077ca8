// pow for float: 2^(y log2 |x|), then the sign. y log2 |x| reaches 150, so a
// result within 4 ULP needs the logarithm to about 30 bits. The polynomials are minimax fits.

struct FloatPair {
  float high;
  float low;
};

inline bool is_finite_nonzero(float value) {
  return (bits_of(value) & 0x7fffffffu) - 1u < 0x7f7fffffu;
}

// Of |x|, for finite x other than 0.
inline FloatPair log2_pair(float x) {
  // A denormal gets the bits that it would have if the exponent's field could go below zero. It is
  // no operand on the way, so it cannot be flushed.
  uint bits = bits_of(x) & 0x7fffffffu;
  precise float enlarged = float_from_bits(bits | 0x3f800000u) - 1.0f;
  if (bits < 0x00800000u) bits = bits_of(enlarged) - (126u << 23);
  // |x| = 2^exponent * m, with m between sqrt(1/2) and sqrt(2).
  int shift = int(bits - 0x3f3504f3u) >> 23;
  float exponent = float(shift);
  float m = float_from_bits(bits - (uint(shift) << 23));

  // ln m = 2 atanh(s) = 2s + 2s^3/3 + ..., where s = (m - 1) / (m + 1).
  precise float n = m - 1.0f;
  precise float inverse = rough_reciprocal(m + 1.0f);
  precise float s = n * inverse;
  precise float s_low = residual(-s, n, fma(-2.0f, s, n)) * inverse;
  precise float z = s * s;
  precise float series =
      fma(fma(fma(0.336492002f, z, 0.411927223f), z, 0.577078819f), z, 0.961796701f);

  const float scale = 2.88539004f;  // 2 / ln 2, and below what rounding took from it
  const float scale_low = 3.85192598e-8f;
  precise float high = fma(s, scale, exponent);
  precise float low = residual(s, scale, exponent - high);
  low = fma(s_low, fma(z, scale, scale), low);
  low = fma(s, fma(z, series, scale_low), low);
  FloatPair result = {high, low};
  return result;
}

// fraction * 2^exponent
struct Scaled {
  float fraction;
  int exponent;
};

// 2^(high + low), where `high` is below 200 in size, and `low` may reach a hundredth of it.
inline Scaled exp2_pair(float high, float low) {
  // Adding 1.5 * 2^23 leaves the nearest integer in the lowest bits.
  precise float shifted = (high + low) + 12582912.0f;
  precise float f = (high - (shifted - 12582912.0f)) + low;
  precise float p =
      fma(fma(fma(1.53293106e-4f, f, 1.33909704e-3f), f, 9.61849932e-3f), f, 0.0555035956f);
  p = fma(fma(fma(p, f, 0.240226477f), f, 0.693147182f), f, 1.0f);
  Scaled result = {p, int(bits_of(shifted) - 0x4b400000u)};
  return result;
}

// In two factors, because 2^exponent alone may overflow or be denormal.
inline float unscale(Scaled value) {
  int first = value.exponent >> 1;
  precise float result = value.fraction * float_from_bits(uint(first + 127) << 23) *
                         float_from_bits(uint(value.exponent - first + 127) << 23);
  return result;
}

#if USES_pow || USES_pow_narrow
// What a finite x < 0 sets in the bits of |x|^y: the sign, nothing, or all of a NaN.
inline uint negative_base_bits(float y) {
  return (trunc(y) != y ? 0x7fffffffu : 0u) | (trunc(0.5f * y) != 0.5f * y ? 0x80000000u : 0u);
}

// Turns |x|^y into x^y, for finite x other than 0.
inline float ordinary_power(float magnitude, float x, uint negative) {
  return float_from_bits(bits_of(magnitude) | (uint(int(bits_of(x)) >> 31) & negative));
}

// The same for any x and y.
inline float special_power(float magnitude, float x, float y, uint negative) {
  if (y == 0.0f || x == 1.0f || (x == -1.0f && isinf(y))) return 1.0f;
  return ordinary_power(magnitude, x,
                        is_finite_nonzero(x) || negative == 0x80000000u ? negative : 0u);
}

inline float op_pow(float x, float y) {
  uint negative = negative_base_bits(y);  // ahead of the branch, so that a run shares it
  FloatPair logarithm = log2_pair(x);
  precise float high = y * logarithm.high;
  precise float low = fma(y, logarithm.low, residual(y, logarithm.high, -high));
  Scaled power = exp2_pair(high, low);
  // Unlike `high`, this is infinite or NaN where x is zero or not finite. While y is moderate it is
  // also close enough to show that the result is normal.
  float rough = y * normal_log2(abs(x));
  if (abs(rough) < 123.0f && abs(y) < 65536.0f) {
    return ordinary_power(float_from_bits(bits_of(power.fraction) + (uint(power.exponent) << 23)),
                          x, negative);
  }
  bool in_range = is_finite_nonzero(x) && abs(high) < 200.0f;
  return special_power(
      in_range ? unscale(power) : rough_exp2(is_finite_nonzero(x) ? high : y * rough_log2(abs(x))),
      x, y, negative);
}

// For 16-bit results, where the hardware's logarithm serves. Its error is absolute, so near 1,
// where a large y would magnify it, a series takes over.
inline float op_pow_narrow(float x, float y) {
  uint negative = negative_base_bits(y);
  precise float exponent = y * normal_log2(abs(x));
  if (abs(y) <= 128.0f && abs(exponent) < 124.0f)
    return ordinary_power(normal_exp2(exponent), x, negative);
  precise float n = abs(x) - 1.0f;
  precise float series =
      n * fma(fma(fma(-0.36067376f, n, 0.48089835f), n, -0.72134752f), n, 1.44269504f);
  exponent = y * (abs(n) < 0.0625f ? series : rough_log2(abs(x)));
  return special_power(rough_exp2(exponent), x, y, negative);
}
#endif
