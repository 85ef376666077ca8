// What cuda/math.cuh takes from CUDA's math library. It relies only on what Vulkan promises:
//
// - Division is within 2.5 ULP, and only for divisors between 2^-126 and 2^126.
// - inversesqrt is within 2 ULP, exp2 within 3 + 2|x|, and log2 within 3, or 2^-21 near 1.
// - For doubles, division and inversesqrt are no better than for floats.
// - Built-ins are undefined for zeros, infinities and negative numbers.
// - Any denormal may be flushed, whether operand or result, and fma() may round its product.
//
// `precise` does not reach an fma(), so Mesa merges two that share a factor. Exact steps use * and
// -.

#define NOT_A_NUMBER float_from_bits(0x7fffffffu)
#define INFINITY float_from_bits(0x7f800000u)

// Each is cast where it is used, and the compiler folds that, so a program of floats has no double.
#define SQRT_HALF 0.7071067811865476lf
#define SQRT_2_OVER_PI 0.7978845608028654lf
#define LOG2_E 1.4426950408889634lf
#define LOG10_E 0.4342944819032518lf
#define LN_OF_2 0.6931471805599453lf
#define HALF_PI 1.5707963267948966lf
#define HALF_PI_LOW BY_WIDTH(-4.37113883e-8, 6.123233995736766e-17lf)  // what a Real loses of it

// A constant that differs between the two kinds of Real.
#define BY_WIDTH(narrow, wide) (REAL_BITS == 32 ? Real(narrow) : Real(wide))

float with_sign_of(float magnitude, float sign) {
  return float_from_bits(bits_of(magnitude) | (bits_of(sign) & 0x80000000u));
}

int exponent_of(float value) { return int(bitfieldExtract(bits_of(value), 23, 8)) - 127; }

float with_exponent(float value, int exponent) {
  return float_from_bits(bitfieldInsert(bits_of(value), uint(exponent + 127), 23, 8));
}

// With half of the significand's bits, so that two such multiply exactly.
float high_half(float value) { return float_from_bits(bits_of(value) & 0xfffff000u); }

// For moderate x, and within a few ULP.
float rough_reciprocal(float x) { return 1.0 / x; }
float rough_rsqrt(float x) { return inversesqrt(x); }

float rough_log2(float x) { return x < 1.17549435e-38 ? -INFINITY : x < INFINITY ? log2(x) : x; }

float rough_exp2(float x) {
  return x >= 128.0 ? INFINITY : x < -150.0 ? 0.0 : isnan(x) ? x : exp2(x);
}

float normal_log2(float x) { return rough_log2(x); }
float normal_exp2(float x) { return exp2(x); }

int to_byte(int value) { return value; }

#define Real float
#define MAX_EXPONENT 127
#include "glsl/real.glsl"
#undef MAX_EXPONENT
#undef Real
