// The transcendental functions and activations that take complex numbers.

template <typename Real>
inline Complex<Real> times_i(Complex<Real> a) {
  return {-a.imag, a.real};
}

template <typename Real>
inline Complex<Real> over_i(Complex<Real> a) {
  return {a.imag, -a.real};
}

// A zero factor wins, so that a number on an axis has its result there too.
template <typename Real>
inline Real axial_product(Real a, Real b) {
  return a == 0 && !isfinite(b) ? a : b == 0 && !isfinite(a) ? b : a * b;
}

template <typename Real>
inline Complex<Real> op_cos(Complex<Real> a) {
  return {cos(a.real) * cosh(a.imag), -axial_product(sin(a.real), sinh(a.imag))};
}

template <typename Real>
inline Complex<Real> op_sin(Complex<Real> a) {
  return {axial_product(sin(a.real), cosh(a.imag)), axial_product(cos(a.real), sinh(a.imag))};
}

// Kahan's formula, which cancels nowhere.
template <typename Real>
inline Complex<Real> op_tanh(Complex<Real> a) {
  if (a.imag == 0) return {tanh(a.real), a.imag};
  if (abs(a.real) > 22) {  // the real part is 1 to the last bit, and sinh could overflow
    Real decay = exp(-abs(a.real));
    Real imag = isinf(a.real) ? Real(0) : 4 * sin(a.imag) * cos(a.imag) * decay * decay;
    return {copysign(Real(1), a.real), imag};
  }
  Real tangent = tan(a.imag), sine = sinh(a.real);
  Real secant_squared = 1 + tangent * tangent;
  Real divisor = 1 + secant_squared * sine * sine;
  return {secant_squared * sqrt(1 + sine * sine) * sine / divisor, tangent / divisor};
}

template <typename Real>
inline Complex<Real> op_tan(Complex<Real> a) {
  return over_i(op_tanh(times_i(a)));
}

template <typename Real>
inline Complex<Real> op_exp2(Complex<Real> a) {
  return op_exp(Complex<Real>(a.real * Real(LN_OF_2), a.imag * Real(LN_OF_2)));
}

template <typename Real>
inline Complex<Real> op_expm1(Complex<Real> a) {
  Real half_sine = sin(a.imag / 2);
  return {expm1(a.real) * cos(a.imag) - 2 * half_sine * half_sine, exp(a.real) * sin(a.imag)};
}

template <typename Real>
inline Complex<Real> op_log2(Complex<Real> a) {
  Complex<Real> natural = op_log(a);
  return {natural.real * Real(LOG2_E), natural.imag * Real(LOG2_E)};
}

template <typename Real>
inline Complex<Real> op_log10(Complex<Real> a) {
  const Real log10_e = Real(0.4342944819032518);
  Complex<Real> natural = op_log(a);
  return {natural.real * log10_e, natural.imag * log10_e};
}

template <typename Real>
inline Complex<Real> op_log1p(Complex<Real> a) {
  if (!(op_abs(a) < Real(0.5))) return op_log(Complex<Real>(a.real + 1, a.imag));
  return {log1p(fma(a.real, a.real + 2, a.imag * a.imag)) / 2, atan2(a.imag, a.real + 1)};
}

template <typename Real>
inline Complex<Real> op_silu(Complex<Real> a) {
  return op_div(a, Complex<Real>(1) + op_exp(-a));
}

template <typename Real>
inline Complex<Real> op_sigmoid(Complex<Real> a) {
  return op_div(Complex<Real>(1), Complex<Real>(1) + op_exp(-a));
}

template <typename Real>
inline bool op_isnan(Complex<Real> a) {
  return isnan(a.real) || isnan(a.imag);
}

template <typename Real>
inline bool op_isinf(Complex<Real> a) {
  return isinf(a.real) || isinf(a.imag);
}

#if USES_nan_to_num
template <typename Real>
inline Complex<Real> op_nan_to_num(Complex<Real> a, Real for_nan, Real for_above, Real for_below) {
  return {op_nan_to_num(a.real, for_nan, for_above, for_below),
          op_nan_to_num(a.imag, for_nan, for_above, for_below)};
}
#endif
