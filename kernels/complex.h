// Arithmetic of a Complex, whose parts are of a real Number.

struct Complex {
  Number real;
  Number imag;
};

inline Complex op_complex(Number real, Number imag) {
  Complex joined = {real, imag};
  return joined;
}

inline Number op_real(Complex a) { return a.real; }
inline Number op_imag(Complex a) { return a.imag; }
inline Complex on_real_axis(Number real) { return op_complex(real, Number(0)); }
inline bool is_zero(Complex a) { return a.real == Number(0) && a.imag == Number(0); }

inline bool op_eq(Complex a, Complex b) { return a.real == b.real && a.imag == b.imag; }
inline bool op_ne(Complex a, Complex b) { return !op_eq(a, b); }
inline bool op_isnan(Complex a) { return isnan(a.real) || isnan(a.imag); }
inline bool op_isinf(Complex a) { return isinf(a.real) || isinf(a.imag); }

inline Complex op_where(int condition, Complex a, Complex b) {
  return op_complex(op_where(condition, a.real, b.real), op_where(condition, a.imag, b.imag));
}

inline Complex op_neg(Complex a) { return op_complex(-a.real, -a.imag); }
inline Complex op_conj(Complex a) { return op_complex(a.real, -a.imag); }
inline Complex times_i(Complex a) { return op_complex(-a.imag, a.real); }
inline Complex over_i(Complex a) { return op_complex(a.imag, -a.real); }

inline Complex times_real(Complex a, Number factor) {
  return op_complex(op_mul(a.real, factor), op_mul(a.imag, factor));
}

inline Complex over_real(Complex a, Number divisor) {
  return op_complex(op_div(a.real, divisor), op_div(a.imag, divisor));
}

inline Complex op_add(Complex a, Complex b) {
  return op_complex(op_add(a.real, b.real), op_add(a.imag, b.imag));
}

inline Complex op_sub(Complex a, Complex b) {
  return op_complex(op_sub(a.real, b.real), op_sub(a.imag, b.imag));
}

inline Complex op_mul(Complex a, Complex b) {
  return op_complex(op_sub(op_mul(a.real, b.real), op_mul(a.imag, b.imag)),
                    op_add(op_mul(a.real, b.imag), op_mul(a.imag, b.real)));
}

inline Complex op_multiply_add(Complex a, Complex b, Complex c) { return op_add(op_mul(a, b), c); }

inline Number op_abs(Complex a) { return op_hypot(a.real, a.imag); }

inline Complex op_sgn(Complex a) {
  return is_zero(a) ? on_real_axis(Number(0)) : over_real(a, op_abs(a));
}

// Smith's method: dividing through by the larger part keeps the squares from overflowing.
inline precise Complex op_div(Complex a, Complex b) {
  if (is_zero(b)) return over_real(a, abs(b.real));
  if (abs(b.real) < abs(b.imag)) {
    a = over_i(a);
    b = over_i(b);
  }
  Number ratio = op_div(b.imag, b.real);
  return times_real(op_complex(a.real + a.imag * ratio, a.imag - a.real * ratio),
                    op_reciprocal(b.real + b.imag * ratio));
}

inline Complex one_over(Complex a) { return op_div(on_real_axis(Number(1)), a); }

inline Complex op_reciprocal(Complex a) {
  return !op_isnan(a) && isinf(a.real) != isinf(a.imag) ? on_real_axis(Number(0)) : one_over(a);
}

#if USES_lerp
inline Complex op_lerp(Complex from, Complex to, Complex weight) {
  Complex span = op_sub(to, from);
  if (op_abs(weight) < Number(0.5f)) return op_multiply_add(weight, span, from);
  return op_sub(to, op_mul(span, op_sub(on_real_axis(Number(1)), weight)));
}
#endif

#if USES_nan_to_num
inline Complex op_nan_to_num(Complex a, Number for_nan, Number for_above, Number for_below) {
  return op_complex(op_nan_to_num(a.real, for_nan, for_above, for_below),
                    op_nan_to_num(a.imag, for_nan, for_above, for_below));
}
#endif
