// Scalar functions that come from CUDA's math library. glsl/math.glsl has the same ones.

#define NOT_A_NUMBER float_from_bits(0x7fffffffu)
#define SQRT_HALF 0.7071067811865476
#define SQRT_2_OVER_PI 0.7978845608028654
#define LOG2_E 1.4426950408889634
#define LOG10_E 0.4342944819032518
#define LN_OF_2 0.6931471805599453

inline Words words_of(double value) { return {uint(bits_of(value)), uint(bits_of(value) >> 32)}; }

// a * b + c where the two nearly cancel, with the product unrounded.
inline float residual(float a, float b, float c) { return fma(a, b, c); }

// exp for a <= 0.
template <typename Real>
inline Real op_decay(Real a) {
  return exp(a);
}

inline double rough_reciprocal(double x) { return 1 / x; }

// PyTorch converts to uint8 by way of int64.
template <typename Number>
inline int to_byte(Number value) {
  return int(int64_t(value));
}

// NaN wins. From sm_80 on, intrinsics.cuh does this for float in one instruction.
template <typename Real>
inline Real op_maximum(Real a, Real b) {
  return a != a ? a : b != b ? b : fmax(a, b);
}

template <typename Real>
inline Real op_minimum(Real a, Real b) {
  return a != a ? a : b != b ? b : fmin(a, b);
}

template <typename Real>
inline Real with_sign_of(Real magnitude, Real sign) {
  return copysign(magnitude, sign);
}

template <typename Real>
inline Real truncated_remainder(Real a, Real b) {
  return fmod(a, b);
}

template <typename Real>
inline Real op_div(Real a, Real b) {
  return a / b;
}

template <typename Real>
inline Real op_round(Real a) {
  return rint(a);
}

// PyTorch's kernels call the same functions, and so give the same bits.
#define FROM_LIBRARY(name)                      \
  template <typename Real, typename... More>    \
  inline Real op_##name(Real a, More... more) { \
    return name(a, more...);                    \
  }
FROM_LIBRARY(acos)
FROM_LIBRARY(acosh)
FROM_LIBRARY(asin)
FROM_LIBRARY(asinh)
FROM_LIBRARY(atan)
FROM_LIBRARY(atan2)
FROM_LIBRARY(atanh)
FROM_LIBRARY(cos)
FROM_LIBRARY(cosh)
FROM_LIBRARY(erf)
FROM_LIBRARY(erfc)
FROM_LIBRARY(erfinv)
FROM_LIBRARY(exp)
FROM_LIBRARY(exp2)
FROM_LIBRARY(expm1)
FROM_LIBRARY(fmod)
FROM_LIBRARY(hypot)
FROM_LIBRARY(log)
FROM_LIBRARY(log10)
FROM_LIBRARY(log1p)
FROM_LIBRARY(log2)
FROM_LIBRARY(rsqrt)
FROM_LIBRARY(sin)
FROM_LIBRARY(sinh)
FROM_LIBRARY(sqrt)
FROM_LIBRARY(tan)
FROM_LIBRARY(tanh)

inline double op_pow(double x, double y) { return pow(x, y); }

template <typename Real>
inline Real op_sigmoid(Real a) {
  return 1 / (1 + exp(-a));
}

template <typename Real>
inline Real op_silu(Real a) {
  return a / (1 + exp(-a));
}
