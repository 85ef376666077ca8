// Scalar functions that come from CUDA's math library. glsl/math.glsl has the same ones.

inline Words words_of(double value) { return {uint(bits_of(value)), uint(bits_of(value) >> 32)}; }

// a * b + c where the two nearly cancel, with the product unrounded.
inline float residual(float a, float b, float c) { return fma(a, b, c); }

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

template <typename Real>
inline Real op_sqrt(Real a) {
  return sqrt(a);
}

template <typename Real>
inline Real op_rsqrt(Real a) {
  return rsqrt(a);
}

template <typename Real>
inline Real op_exp(Real a) {
  return exp(a);
}

template <typename Real>
inline Real op_log(Real a) {
  return log(a);
}

inline double op_pow(double x, double y) { return pow(x, y); }
