// Roots, transcendental functions and activations of a Complex.

inline bool is_finite(Number a) { return !isinf(a) && !isnan(a); }

#if USES_sqrt || USES_rsqrt
inline precise Complex op_sqrt(Complex a) {
  if (is_zero(a)) return op_complex(Number(0), a.imag);
  if (isinf(a.imag)) return op_complex(abs(a.imag), a.imag);
  // Quartering keeps the modulus finite.
  bool is_large = abs(a.real) > Number(1) || abs(a.imag) > Number(1);
  Complex scaled = times_real(a, Number(is_large ? 0.25f : 4.0f));
  precise Number larger =
      op_sqrt((op_abs(scaled) + abs(scaled.real)) * Number(0.5f)) * Number(is_large ? 2.0f : 0.5f);
  precise Number smaller = op_div(abs(a.imag), Number(2) * larger);
  bool is_left = a.real < Number(0);
  return op_complex(is_left ? smaller : larger, with_sign_of(is_left ? larger : smaller, a.imag));
}

inline Complex op_rsqrt(Complex a) { return one_over(op_sqrt(a)); }
#endif

#if NEEDS_COMPLEX_EXP
inline precise Complex op_exp(Complex a) {
  if (a.imag == Number(0)) return op_complex(op_exp(a.real), a.imag);
  if (isinf(a.real) && !is_finite(a.imag))
    return a.real < Number(0) ? on_real_axis(Number(0)) : op_complex(a.real, Number(NOT_A_NUMBER));
  // In two factors, because e^real may overflow where the product does not.
  bool is_large = a.real > Number(80);
  Number factor = op_exp(is_large ? a.real * Number(0.5f) : a.real);
  Complex turn = op_complex(op_cos(a.imag), op_sin(a.imag));
  return times_real(times_real(turn, is_large ? factor : Number(1)), factor);
}

inline Complex op_exp2(Complex a) { return op_exp(times_real(a, Number(LN_OF_2))); }

inline Complex one_plus_decay(Complex a) {
  return op_add(on_real_axis(Number(1)), op_exp(op_neg(a)));
}

inline Complex op_sigmoid(Complex a) { return one_over(one_plus_decay(a)); }
inline Complex op_silu(Complex a) { return op_div(a, one_plus_decay(a)); }
#endif

#if USES_expm1
inline precise Complex op_expm1(Complex a) {
  Number half_sine = op_sin(a.imag * Number(0.5f));
  return op_complex(op_expm1(a.real) * op_cos(a.imag) - Number(2) * half_sine * half_sine,
                    op_exp(a.real) * op_sin(a.imag));
}
#endif

#if NEEDS_COMPLEX_LOG
inline precise Complex op_log(Complex a) {
  Number modulus = op_abs(a);
  Number angle = op_atan2(a.imag, a.real);
  if (!(modulus > Number(0.75f) && modulus < Number(1.5f)))
    return op_complex(op_log(modulus), angle);
  // Near the unit circle the modulus has already lost the digits that matter.
  Number larger = op_maximum(abs(a.real), abs(a.imag));
  Number smaller = op_minimum(abs(a.real), abs(a.imag));
  precise Number excess = fma(smaller, smaller, (larger - Number(1)) * (larger + Number(1)));
  return op_complex(op_log1p(excess) * Number(0.5f), angle);
}

inline Complex op_log2(Complex a) { return times_real(op_log(a), Number(LOG2_E)); }
inline Complex op_log10(Complex a) { return times_real(op_log(a), Number(LOG10_E)); }

inline precise Complex op_log1p(Complex a) {
  Complex sum = op_complex(op_add(a.real, Number(1)), a.imag);
  if (!(op_abs(a) < Number(0.5f))) return op_log(sum);
  return op_complex(op_log1p(fma(a.real, a.real + Number(2), a.imag * a.imag)) * Number(0.5f),
                    op_atan2(sum.imag, sum.real));
}
#endif

#if USES_pow
inline Complex op_pow(Complex x, Complex y) { return op_exp(op_mul(y, op_log(x))); }
#endif

#if NEEDS_COMPLEX_SIN
// A zero factor wins, so that a number on an axis has its result there too.
inline Number axial_product(Number a, Number b) {
  return a == Number(0) && !is_finite(b) ? a : b == Number(0) && !is_finite(a) ? b : op_mul(a, b);
}

inline Complex op_cos(Complex a) {
  return op_complex(op_mul(op_cos(a.real), op_cosh(a.imag)),
                    -axial_product(op_sin(a.real), op_sinh(a.imag)));
}

inline Complex op_sin(Complex a) {
  return op_complex(axial_product(op_sin(a.real), op_cosh(a.imag)),
                    axial_product(op_cos(a.real), op_sinh(a.imag)));
}
#endif

#if NEEDS_COMPLEX_TANH
// Kahan's formula, which cancels nowhere.
inline precise Complex op_tanh(Complex a) {
  if (a.imag == Number(0)) return op_complex(op_tanh(a.real), a.imag);
  if (abs(a.real) > Number(22)) {  // the real part is 1 to the last bit, and sinh could overflow
    Number decay = op_exp(-abs(a.real));
    precise Number imag = Number(4) * op_sin(a.imag) * op_cos(a.imag) * decay * decay;
    return op_complex(with_sign_of(Number(1), a.real), isinf(a.real) ? Number(0) : imag);
  }
  Number tangent = op_tan(a.imag);
  Number sine = op_sinh(a.real);
  precise Number secant_squared = Number(1) + tangent * tangent;
  return over_real(op_complex(secant_squared * op_sqrt(Number(1) + sine * sine) * sine, tangent),
                   Number(1) + secant_squared * sine * sine);
}

inline Complex op_tan(Complex a) { return over_i(op_tanh(times_i(a))); }
#endif

#if USES_sigmoid_backward
inline Complex op_sigmoid_backward(Complex gradient, Complex y) {
  return op_mul(gradient, op_conj(op_mul(op_sub(on_real_axis(Number(1)), y), y)));
}
#endif

#if USES_tanh_backward
inline Complex op_tanh_backward(Complex gradient, Complex y) {
  return op_mul(gradient, op_conj(op_sub(on_real_axis(Number(1)), op_mul(y, y))));
}
#endif
