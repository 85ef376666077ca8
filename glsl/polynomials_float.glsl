// Written by tools/fit_polynomials.py.

#if NEEDS_EXPM1
// (e^t - 1 - t) / t^2, for t from -0.35 to 0.35
float expm1_series(float t) {
  precise float p = 1.39345345e-03;
  p = fma(fma(fma(p, t, 8.36376939e-03), t, 4.16664556e-02), t, 1.66665733e-01);
  p = fma(p, t, 5.00000000e-01);
  return p;
}
#endif

#if NEEDS_SIN
// (sin x - x) / x^3, where t = x^2, for t from 0 to 0.62
float sin_series(float t) {
  precise float p = -1.95866654e-04;
  p = fma(fma(p, t, 8.33274238e-03), t, -1.66666642e-01);
  return p;
}
#endif

#if NEEDS_SIN
// (cos x - 1) / x^2, where t = x^2, for t from 0 to 0.62
float cos_series(float t) {
  precise float p = 2.44621242e-05;
  p = fma(fma(fma(p, t, -1.38875761e-03), t, 4.16666493e-02), t, -5.00000000e-01);
  return p;
}
#endif

#if NEEDS_ATAN
// (atan x - x) / x^3, where t = x^2, for t from 0 to 1
float atan_series(float t) {
  precise float p = 1.52672781e-03;
  p = fma(fma(fma(p, t, -9.31730680e-03), t, 2.66320501e-02), t, -4.92950715e-02);
  p = fma(fma(fma(p, t, 7.05189928e-02), t, -8.93885717e-02), t, 1.10896558e-01);
  p = fma(fma(fma(p, t, -1.42841429e-01), t, 1.99999541e-01), t, -3.33333343e-01);
  return p;
}
#endif

#if NEEDS_ERF
// erf(x) / x, where t = x^2, for t from 0 to 1
float erf_series(float t) {
  precise float p = 7.88249745e-05;
  p = fma(fma(fma(p, t, -8.01885501e-04), t, 5.18931216e-03), t, -2.68543288e-02);
  p = fma(fma(fma(p, t, 1.12835974e-01), t, -3.76126260e-01), t, 1.12837911e+00);
  return p;
}
#endif

#if NEEDS_ERF
// log2 erfc(1 + t), for t from 0 to 3
float log2_erfc_series(float t) {
  precise float p = 2.32859861e-06;
  p = fma(fma(fma(p, t, -4.71445746e-05), t, 4.59972885e-04), t, -2.95842043e-03);
  p = fma(fma(fma(p, t, 1.45314895e-02), t, -5.99749871e-02), t, -1.21634543e+00);
  p = fma(fma(p, t, -3.80722523e+00), t, -2.66841674e+00);
  return p;
}
#endif

#if NEEDS_ERFC
// (1 + 2x) e^(x^2) erfc(x) - 1, where t = (x - 3) / (x + 3), for t from -0.74 to 0.81
float erfc_series(float t) {
  precise float p = -6.22515727e-05;
  p = fma(fma(fma(p, t, -6.09929615e-04), t, 1.83687580e-03), t, 2.43591028e-03);
  p = fma(fma(fma(p, t, -2.37473771e-02), t, 6.83313236e-02), t, -1.19277894e-01);
  p = fma(fma(fma(p, t, 1.29642740e-01), t, -4.75620255e-02), t, -1.35621041e-01);
  p = fma(p, t, 2.53008068e-01);
  return p;
}
#endif

#if USES_erfinv
// erfinv(x) / x, where t = w - 1 and w = -ln(1 - x^2), for t from -1 to 3
float erfinv_middle(float t) {
  precise float p = -9.99032590e-09;
  p = fma(fma(fma(p, t, 1.55284653e-07), t, -5.76876857e-07), t, -4.33103287e-06);
  p = fma(fma(fma(p, t, 3.82642211e-05), t, 1.00140831e-04), t, -2.37641297e-03);
  p = fma(fma(fma(p, t, 4.25071036e-03), t, 2.47832879e-01), t, 1.12737441e+00);
  return p;
}
#endif

#if USES_erfinv
// erfinv(x) / x - sqrt(w), where t = sqrt(w) - 3, for t from -1 to 1
float erfinv_tail(float t) {
  precise float p = -3.06660440e-05;
  p = fma(fma(fma(p, t, 6.20567835e-06), t, 2.10854705e-04), t, -3.36948084e-04);
  p = fma(fma(fma(p, t, -1.50859880e-04), t, 1.51018146e-03), t, -3.55842919e-03);
  p = fma(fma(fma(p, t, 5.67919482e-03), t, -7.64383469e-03), t, 9.44602303e-03);
  p = fma(fma(p, t, 1.67527737e-03), t, -1.67023212e-01);
  return p;
}
#endif
