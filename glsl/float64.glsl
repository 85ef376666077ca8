// math.glsl for double. Vulkan has no pow, exp or log of doubles, so they are built here on pairs
// of doubles (x the high part, y the low), which carry the extra bits that pow needs.

double double_from_words(uint low, uint high) { return packDouble2x32(uvec2(low, high)); }
Words words_of(double value) { return Words(unpackDouble2x32(value), 0u, 0u); }

double with_sign_of(double magnitude, double sign) {
  Words bits = words_of(magnitude);
  return double_from_words(bits.x, bits.y | (words_of(sign).y & 0x80000000u));
}

double exponent_only(double value) {
  return double_from_words(0u, words_of(value).y & 0x7ff00000u);
}

double mantissa_only(double value) {
  return double_from_words(words_of(value).x, (words_of(value).y & 0x000fffffu) | 0x3ff00000u);
}

double power_of_two(int exponent) { return double_from_words(0u, uint(exponent + 1023) << 20); }

#define Real double
#include "glsl/real.glsl"
#undef Real

double op_div(double a, double b) {
  precise double quotient = a / b;
  return quotient;
}

double op_sqrt(double a) { return a < 0.0lf ? double(NOT_A_NUMBER) : sqrt(a); }
double op_rsqrt(double a) { return op_div(1.0lf, op_sqrt(a)); }

// Needs |a| >= |b|, or a = 0.
dvec2 exact_sum(double a, double b) {
  precise double high = a + b;
  precise double low = (a - high) + b;
  return dvec2(high, low);
}

dvec2 exact_product(double a, double b) {
  double a_high = double_from_words(words_of(a).x & 0xf8000000u, words_of(a).y);
  double b_high = double_from_words(words_of(b).x & 0xf8000000u, words_of(b).y);
  precise double a_low = a - a_high;
  precise double b_low = b - b_high;
  precise double high = a * b;
  precise double low = a_high * b_high - high + a_high * b_low + a_low * b_high + a_low * b_low;
  return dvec2(high, low);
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

// For finite x > 0. The method is log2_pair's, in kernels/power.h.
dvec2 log_pair(double x) {
  bool denormal = exponent_only(x) == 0.0lf;
  if (denormal) x *= power_of_two(64);
  double m = mantissa_only(x);
  int exponent =
      int(words_of(x).y >> 20) - (denormal ? 1087 : 1023) + int(m > 1.4142135623730951lf);
  if (m > 1.4142135623730951lf) m *= 0.5lf;

  precise double n = m - 1.0lf;
  dvec2 d = exact_sum(2.0lf, n);
  precise double high = n / d.x;
  dvec2 back = exact_product(high, d.x);
  precise double low = (n - back.x - back.y - high * d.y) / d.x;
  dvec2 s = dvec2(high, low);
  dvec2 z = pair_product(s, s);

  double series = 0.0lf;
  UNROLL for (int odd = 27; odd >= 5; odd -= 2)
    series = (series + 1.0lf / double(odd)) * z.x;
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
    series = 1.0lf + series * f * (1.0lf / double(k));
  int first = int(whole) >> 1;
  precise double result = series * power_of_two(first) * power_of_two(int(whole) - first);
  return result;
}

double op_exp(double a) { return exp_pair(dvec2(a, 0.0lf)); }

double op_log(double a) {
  if (a > 0.0lf && !isinf(a)) return log_pair(a).x;
  return a == 0.0lf ? double(-INFINITY) : a < 0.0lf ? double(NOT_A_NUMBER) : a;
}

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
