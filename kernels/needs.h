// Which parts of the math library a program needs, so that it does not parse the others.
// USES_<function> is defined for each op_<function> that the program itself calls.

#define NEEDS_COMPLEX_EXP \
  (USES_COMPLEX && (USES_exp || USES_exp2 || USES_pow || USES_sigmoid || USES_silu))
#define NEEDS_COMPLEX_LOG \
  (USES_COMPLEX && (USES_log || USES_log2 || USES_log10 || USES_log1p || USES_pow))
#define NEEDS_COMPLEX_SIN (USES_COMPLEX && (USES_sin || USES_cos))
#define NEEDS_COMPLEX_TANH (USES_COMPLEX && (USES_tan || USES_tanh))

#define NEEDS_GELU (USES_gelu || USES_gelu_backward)
#define NEEDS_GELU_TANH (USES_gelu_tanh || USES_gelu_tanh_backward)
#define NEEDS_MISH (USES_mish || USES_mish_backward)
#define NEEDS_LOGADDEXP (USES_logaddexp || USES_logaddexp2)

#define NEEDS_SIGMOID (USES_sigmoid || USES_silu || USES_silu_backward || NEEDS_MISH)
#define NEEDS_TANH (USES_tanh || NEEDS_GELU_TANH || NEEDS_MISH || NEEDS_COMPLEX_TANH)
#define NEEDS_SINH (USES_sinh || USES_cosh || NEEDS_COMPLEX_SIN || NEEDS_COMPLEX_TANH)
#define NEEDS_EXP2 (USES_exp2 || USES_logaddexp2)
#define NEEDS_EXPM1 \
  (USES_expm1 || USES_elu || NEEDS_SIGMOID || NEEDS_TANH || NEEDS_SINH || NEEDS_EXP2)

#define NEEDS_ASINH (USES_asinh || USES_acosh || USES_atanh)
#define NEEDS_LOG1P                                                                    \
  (USES_log1p || USES_softplus || USES_log_sigmoid || NEEDS_MISH || NEEDS_LOGADDEXP || \
   NEEDS_ASINH || NEEDS_COMPLEX_LOG)

#define NEEDS_SIN                                                                 \
  (USES_sin || USES_cos || USES_tan || NEEDS_COMPLEX_EXP || NEEDS_COMPLEX_TANH || \
   (USES_COMPLEX && USES_expm1))
#define NEEDS_ATAN (USES_atan || USES_atan2 || USES_asin || USES_acos || NEEDS_COMPLEX_LOG)
#define NEEDS_HYPOT (USES_hypot || USES_COMPLEX)

#define NEEDS_ERF (USES_erf || USES_erfc || NEEDS_GELU)
#define NEEDS_ERFC (USES_erfc || (NEEDS_ERF && USES_FLOAT64))

#define NEEDS_FMOD (USES_fmod || USES_remainder)
#define NEEDS_QUOTIENT (USES_div_trunc || USES_div_floor || NEEDS_FMOD)
