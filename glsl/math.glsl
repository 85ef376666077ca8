// What cuda/math.cuh takes from CUDA's math library. GLSL's built-ins are loose, or undefined for
// zeros, infinities and negative numbers, so those cases are spelled out.

#define NOT_A_NUMBER float_from_bits(0x7fffffffu)
#define INFINITY float_from_bits(0x7f800000u)

// a * b + c where the two nearly cancel, with the product unrounded.
float residual(float a, float b, float c) {
#if FUSES_MULTIPLY_ADD
  precise float result = fma(a, b, c);
#else
  // Halves of 12 bits multiply exactly.
  float a_high = float_from_bits(bits_of(a) & 0xfffff000u);
  float b_high = float_from_bits(bits_of(b) & 0xfffff000u);
  precise float a_low = a - a_high;
  precise float b_low = b - b_high;
  precise float product = a * b;
  precise float error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
  precise float result = product + c + error;
#endif
  return result;
}

float with_sign_of(float magnitude, float sign) {
  return float_from_bits(bits_of(magnitude) | (bits_of(sign) & 0x80000000u));
}

float rough_reciprocal(float x) { return 1.0 / x; }

float rough_log2(float x) { return x < 1.17549435e-38 ? -INFINITY : x < INFINITY ? log2(x) : x; }

float rough_exp2(float x) {
  return x >= 128.0 ? INFINITY : x < -150.0 ? 0.0 : isnan(x) ? x : exp2(x);
}

float normal_log2(float x) { return rough_log2(x); }
float normal_exp2(float x) { return exp2(x); }

// Division may be 2.5 ULP out, which one Newton step mends.
float op_div(float a, float b) {
  precise float rough = a / b;
  precise float refined = rough + residual(-rough, b, a) / b;
  return rough != 0.0 && abs(refined) < INFINITY ? refined : rough;
}

float op_sqrt(float a) {
  precise float rough = sqrt(a);
  precise float refined = rough + residual(-rough, rough, a) / (rough + rough);
  return a < 0.0 ? NOT_A_NUMBER : abs(refined) < INFINITY ? refined : a > 0.0 ? rough : a;
}

float op_rsqrt(float a) {
  if (a == 0.0) return with_sign_of(INFINITY, a);
  return a == INFINITY ? 0.0 : a > 0.0 ? inversesqrt(a) : NOT_A_NUMBER;
}

float exponent_only(float value) { return float_from_bits(bits_of(value) & 0x7f800000u); }

float mantissa_only(float value) {
  return float_from_bits((bits_of(value) & 0x007fffffu) | 0x3f800000u);
}

int to_byte(int value) { return value; }
#if USES_INT64
int to_byte(int64_t value) { return int(value); }
#endif

#define Real float
#include "glsl/real.glsl"
#undef Real
