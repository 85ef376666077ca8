// The less common scalar functions of a real Number.

#if USES_isnan || USES_isinf || USES_signbit || USES_copysign || USES_fmax || USES_fmin
inline bool op_isnan(Number a) { return isnan(a); }
inline bool op_isinf(Number a) { return isinf(a); }
inline bool op_signbit(Number a) { return with_sign_of(Number(1), a) < Number(0); }
inline Number op_copysign(Number a, Number b) { return with_sign_of(abs(a), b); }
inline Number op_fmax(Number a, Number b) { return a > b || isnan(b) ? a : b; }
inline Number op_fmin(Number a, Number b) { return a < b || isnan(b) ? a : b; }
#endif

#if USES_nan_to_num
inline Number op_nan_to_num(Number a, Number for_nan, Number for_above, Number for_below) {
  return isnan(a) ? for_nan : !isinf(a) ? a : a > Number(0) ? for_above : for_below;
}
#endif

#if USES_remainder
inline precise Number op_remainder(Number a, Number b) {
  Number rest = op_fmod(a, b);
  return rest != Number(0) && (b < Number(0)) != (rest < Number(0)) ? rest + b : rest;
}
#endif

#if USES_xlogy
inline precise Number op_xlogy(Number x, Number y) {
  return x == Number(0) && !isnan(y) ? Number(0) : x * op_log(y);
}
#endif

#if USES_logit || USES_bounded_logit || USES_logit_backward
inline precise Number op_logit(Number x) { return op_log(op_div(x, Number(1) - x)); }

inline Number op_bounded_logit(Number x, Number low, Number high) {
  return op_logit(x < low ? low : x > high ? high : x);
}

inline precise Number op_logit_backward(Number gradient, Number x, Number low, Number high,
                                        Number outside) {
  return x < low || x > high ? outside : op_div(gradient, x * (Number(1) - x));
}
#endif

#if USES_logaddexp
inline precise Number op_logaddexp(Number a, Number b) {
  Number larger = op_maximum(a, b);
  // A scan starts from a constant -inf, and Mesa 26 makes NaN of arithmetic on that.
  bool is_alone = op_minimum(a, b) < Number(-1e30f) || (isinf(a) && a == b);
  return larger + (is_alone ? Number(0) : op_log1p(op_exp(-abs(a - b))));
}
#endif

#if USES_logaddexp2
inline precise Number op_logaddexp2(Number a, Number b) {
  Number sum = fma(op_log1p(op_exp2(-abs(a - b))), Number(LOG2_E), op_maximum(a, b));
  return isinf(a) && a == b ? a : sum;
}
#endif
