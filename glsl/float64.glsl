// math.glsl for double. Vulkan has no pow, exp or log of doubles, so they are built here on pairs
// of doubles (x the high part, y the low), which carry the extra bits that pow needs.

double double_from_words(uint low, uint high) { return packDouble2x32(uvec2(low, high)); }
Words words_of(double value) { return Words(unpackDouble2x32(value), 0u, 0u); }

double with_sign_of(double magnitude, double sign) {
  Words bits = words_of(magnitude);
  return double_from_words(bits.x, bits.y | (words_of(sign).y & 0x80000000u));
}

#include "glsl/rounding.glsl"

int exponent_of(double value) { return int(bitfieldExtract(words_of(value).y, 20, 11)) - 1023; }

double with_exponent(double value, int exponent) {
  Words bits = words_of(value);
  return double_from_words(bits.x, bitfieldInsert(bits.y, uint(exponent + 1023), 20, 11));
}

double high_half(double value) {
  return double_from_words(words_of(value).x & 0xf8000000u, words_of(value).y);
}

// The built-ins need be no more exact than for floats, and each Newton step doubles their bits.
double rough_reciprocal(double x) {
  precise double y = 1.0lf / x;
  UNROLL for (int step = 0; step < 2; ++step)
    y = fma(y, fma(-x, y, 1.0lf), y);
  return y;
}

double rough_rsqrt(double x) {
  precise double y = inversesqrt(x);
  UNROLL for (int step = 0; step < 2; ++step)
    y = fma(0.5lf * y, fma(-x * y, y, 1.0lf), y);
  return y;
}

#define Real double
#define MAX_EXPONENT 1023
#include "glsl/real.glsl"
#undef MAX_EXPONENT
#undef Real

// Needs |a| >= |b|, or a = 0.
dvec2 exact_sum(double a, double b) {
  precise double high = a + b;
  precise double low = (a - high) + b;
  return dvec2(high, low);
}

dvec2 exact_product(double a, double b) {
  precise double high = a * b;
  return dvec2(high, product_error(a, b, high));
}

dvec2 pair_sum(dvec2 larger, dvec2 smaller) {
  dvec2 sum = exact_sum(larger.x, smaller.x);
  precise double low = sum.y + larger.y + smaller.y;
  return exact_sum(sum.x, low);
}

dvec2 pair_product(dvec2 a, dvec2 b) {
  dvec2 product = exact_product(a.x, b.x);
  precise double low = product.y + a.x * b.y + a.y * b.x;
  return exact_sum(product.x, low);
}

const dvec2 LN_2 = dvec2(0.6931471805599453lf, 2.3190468138462996e-17lf);

// Folded by the compiler, since a device's division is too loose for a series' coefficients.
const double ONE_OVER[] = {0.0lf,      1.0lf / 1,  1.0lf / 2,  1.0lf / 3,  1.0lf / 4,  1.0lf / 5,
                           1.0lf / 6,  1.0lf / 7,  1.0lf / 8,  1.0lf / 9,  1.0lf / 10, 1.0lf / 11,
                           1.0lf / 12, 1.0lf / 13, 1.0lf / 14, 1.0lf / 15, 1.0lf / 16, 1.0lf / 17,
                           1.0lf / 18, 1.0lf / 19, 1.0lf / 20, 1.0lf / 21, 1.0lf / 22, 1.0lf / 23,
                           1.0lf / 24, 1.0lf / 25, 1.0lf / 26, 1.0lf / 27};

// For finite x > 0. The method is log2_pair's, in kernels/power.h.
dvec2 log_pair(double x) {
  double m = x;
  int exponent = take_exponent(m);
  if (m > 1.4142135623730951lf) {
    m *= 0.5lf;
    ++exponent;
  }

  precise double n = m - 1.0lf;
  dvec2 d = exact_sum(2.0lf, n);
  double inverse = rough_reciprocal(d.x);
  precise double high = n * inverse;
  dvec2 back = exact_product(high, d.x);
  precise double low = (n - back.x - back.y - high * d.y) * inverse;
  dvec2 s = dvec2(high, low);
  dvec2 z = pair_product(s, s);

  double series = 0.0lf;
  UNROLL for (int odd = 27; odd >= 5; odd -= 2)
    series = (series + ONE_OVER[odd]) * z.x;
  dvec2 third = dvec2(0.3333333333333333lf, 1.850371707708594e-17lf);
  dvec2 tail = pair_product(pair_product(s, z), pair_sum(third, dvec2(series, 0.0lf)));
  return pair_sum(pair_product(dvec2(double(exponent), 0.0lf), LN_2), 2.0lf * pair_sum(s, tail));
}

double exp_pair(dvec2 x) {
  if (!(abs(x.x) < 800.0lf)) return x.x > 0.0lf ? double(INFINITY) : x.x < 0.0lf ? 0.0lf : x.x;
  double whole = roundEven(x.x * 1.4426950408889634lf);
  dvec2 taken = pair_product(dvec2(whole, 0.0lf), LN_2);
  precise double f = (x.x - taken.x) + (x.y - taken.y);
  double series = 1.0lf;
  UNROLL for (int k = 14; k >= 1; --k)
    series = 1.0lf + series * f * ONE_OVER[k];
  return times_power_of_two(series, int(whole));
}

double op_exp(double a) { return exp_pair(dvec2(a, 0.0lf)); }
double op_decay(double a) { return op_exp(a); }

double op_log(double a) {
  if (a > 0.0lf && !isinf(a)) return log_pair(a).x;
  return a == 0.0lf ? double(-INFINITY) : a < 0.0lf ? double(NOT_A_NUMBER) : a;
}

#if USES_log2 || USES_log10
double scaled_log(double a, dvec2 factor) {
  return a > 0.0lf && !isinf(a) ? pair_product(log_pair(a), factor).x : op_log(a);
}

double op_log2(double a) { return scaled_log(a, dvec2(LOG2_E, 2.0355273740931033e-17lf)); }
double op_log10(double a) { return scaled_log(a, dvec2(LOG10_E, 1.098319650216765e-17lf)); }
#endif

#if USES_pow
double op_pow(double x, double y) {
  if (y == 0.0lf || x == 1.0lf || (x == -1.0lf && isinf(y))) return 1.0lf;
  bool whole = trunc(y) == y;
  if (isnan(x) || isnan(y) || (x < 0.0lf && !isinf(x) && !whole)) return double(NOT_A_NUMBER);
  dvec2 logarithm = log_pair(abs(x));
  if (x == 0.0lf || isinf(x)) logarithm.x = double(x == 0.0lf ? -INFINITY : INFINITY);
  precise double rough = y * logarithm.x;
  double magnitude = exp_pair(abs(rough) < 800.0lf ? pair_product(dvec2(y, 0.0lf), logarithm)
                                                   : dvec2(rough, 0.0lf));
  return whole && trunc(0.5lf * y) != 0.5lf * y ? with_sign_of(magnitude, x) : magnitude;
}
#endif
