// erf, erfc and erfinv of a Real.

#if NEEDS_ERFC
// Where erfc_series begins. Below it erfc is over a half, so 1 - erf loses nothing.
#define ERFC_TAIL Real(0.46875)

precise Real erfc_tail(Real a) {
  a = op_minimum(a, Real(28));  // erfc is zero in any type by then
  Real series = erfc_series(moderate_quotient(a - Real(3), a + Real(3)));
  // (1 + series) / (1 + 2a) is refined with neither sum rounded, and takes in the error of a^2.
  Real inverse = rough_reciprocal(fma(Real(2), a, Real(1)));
  Real rough = fma(series, inverse, inverse);
  Real missing = (residual(Real(-2) * a, rough, Real(1)) - rough) + series;
  Real square = a * a;
  return op_exp(-square) * (rough + fma(missing, inverse, -rough * product_error(a, a, square)));
}
#endif

#if NEEDS_ERF
precise Real erf_middle(Real a) { return a * erf_series(a * a); }

precise Real op_erf(Real a) {
#if REAL_BITS == 32
  // The built-in's error grows more slowly than its result shrinks beside 1.
  Real rest = normal_exp2(log2_erfc_series(min(abs(a), 4.0) - 1.0));
#else
  Real rest = erfc_tail(abs(a));
#endif
  return abs(a) >= Real(1) ? with_sign_of(Real(1) - rest, a) : erf_middle(a);
}
#endif

#if USES_erfc
precise Real op_erfc(Real a) {
  Real tail = erfc_tail(abs(a));
  return abs(a) < ERFC_TAIL ? Real(1) - erf_middle(a) : a < Real(0) ? Real(2) - tail : tail;
}
#endif

#if USES_erfinv
// As in Giles's "Approximating the erfinv function", erfinv(a) / a is smooth in -ln(1 - a^2), and
// further out in the root of that.
precise Real op_erfinv(Real a) {
  Real w = -op_log(residual(-a, a, Real(1)));
  if (w < Real(4)) return a * erfinv_middle(w - Real(1));
  if (abs(a) == Real(1)) return with_sign_of(Real(INFINITY), a);
  Real root = op_sqrt(w);
#if REAL_BITS == 64
  if (root > Real(4)) return a * (root + erfinv_far_tail(root - Real(5)));
#endif
  return a * (root + erfinv_tail(root - Real(3)));
}
#endif
