// The parts of the math library that only some programs need. They build on exp and log, and are
// included once for each Real. Each function is within 4 ULP over its whole range.

#if NEEDS_EXPM1 || NEEDS_SIN || NEEDS_ATAN || NEEDS_ERF || USES_erfinv
#if REAL_BITS == 32
#include "glsl/polynomials_float.glsl"
#else
#include "glsl/polynomials_double.glsl"
#endif
#endif

#if NEEDS_EXPM1 || NEEDS_LOG1P
#include "glsl/hyperbolic.glsl"
#endif
#if NEEDS_SIN
#include "glsl/trigonometric.glsl"
#endif
#if NEEDS_ATAN || NEEDS_HYPOT
#include "glsl/polar.glsl"
#endif
#if NEEDS_ERF || USES_erfinv
#include "glsl/error_function.glsl"
#endif

#if NEEDS_FMOD
// A small divisor is enlarged, since its remainders could be denormal and be flushed. The dividend
// is first reduced by that multiple, so that it can be enlarged too.
precise Real op_fmod(Real a, Real b) {
  const Real vast = Real(1152921504606846976.0);  // 2^60
  bool small = abs(b) < Real(1) / vast;
  Real divisor = small ? b * vast : b;
  Real rest = truncated_remainder(a, divisor);
  return small ? truncated_remainder(rest * vast, divisor) * (Real(1) / vast) : rest;
}
#endif
