// Activations of a real Number, and their gradients. Each follows PyTorch's CUDA kernel operation
// for operation, with an fma() wherever nvcc makes one. sigmoid and silu are in the math libraries.

#if USES_leaky_relu
// With the gradient as `value`, it is its own backward.
inline precise Number op_leaky_relu(Number x, Number value, Number slope) {
  return x > Number(0) ? value : value * slope;
}
#endif

#if USES_hardtanh_backward
inline Number op_hardtanh_backward(Number gradient, Number x, Number low, Number high) {
  return x <= low || x >= high ? Number(0) : gradient;
}
#endif

#if USES_hardshrink || USES_softshrink
// With the gradient as `value`, it is the backward of both.
inline Number op_hardshrink(Number value, Number x, Number reach) {
  return x >= -reach && x <= reach ? Number(0) : value;
}

inline precise Number op_softshrink(Number x, Number reach) {
  return op_hardshrink(x > reach ? x - reach : x + reach, x, reach);
}
#endif

#if USES_hardsigmoid || USES_hardsigmoid_backward || USES_hardswish || USES_hardswish_backward
#define SIXTH (Number(1) / Number(6))

inline precise Number ramp_to_six(Number x) {
  return op_minimum(op_maximum(x + Number(3), Number(0)), Number(6));
}

inline precise Number op_hardsigmoid(Number x) { return ramp_to_six(x) * SIXTH; }
inline precise Number op_hardswish(Number x) { return x * ramp_to_six(x) * SIXTH; }

// PyTorch's sixth is a float's here, on every device.
inline precise Number op_hardsigmoid_backward(Number gradient, Number x) {
  return abs(x) < Number(3) ? gradient * Number(float_from_bits(0x3e2aaaabu)) : Number(0);
}

inline precise Number op_hardswish_backward(Number gradient, Number x) {
  Number within = gradient * (op_div(x, Number(3)) + Number(0.5f));
  return x <= Number(-3) ? Number(0) : x < Number(3) ? within : gradient;
}
#endif

#if USES_sigmoid_backward
inline precise Number op_sigmoid_backward(Number gradient, Number y) {
  return gradient * (Number(1) - y) * y;
}
#endif

#if USES_tanh_backward
inline precise Number op_tanh_backward(Number gradient, Number y) {
  return gradient * fma(-y, y, Number(1));
}
#endif

#if USES_silu_backward
inline precise Number op_silu_backward(Number gradient, Number x) {
  Number gate = op_sigmoid(x);
  return gradient * gate * fma(x, Number(1) - gate, Number(1));
}
#endif

#if NEEDS_MISH
inline Number mish_gate(Number x) { return op_tanh(op_log1p(op_exp(x))); }
inline precise Number op_mish(Number x) { return x * mish_gate(x); }

inline precise Number op_mish_backward(Number gradient, Number x) {
  Number gate = mish_gate(x);
  return gradient * fma(x * op_sigmoid(x), fma(-gate, gate, Number(1)), gate);
}
#endif

#if NEEDS_GELU
inline precise Number gelu_gate(Number x) { return Number(1) + op_erf(x * Number(SQRT_HALF)); }
inline precise Number op_gelu(Number x) { return x * Number(0.5f) * gelu_gate(x); }

inline precise Number op_gelu_backward(Number gradient, Number x) {
  Number density = op_exp(Number(-0.5f) * x * x) * (Number(0.5f) * Number(SQRT_2_OVER_PI));
  return gradient * fma(x, density, Number(0.5f) * gelu_gate(x));
}
#endif

#if NEEDS_GELU_TANH
#define GELU_CUBIC (Number(44715) / Number(1000000))

inline precise Number gelu_curve(Number x) {
  return op_tanh(Number(SQRT_2_OVER_PI) * fma(GELU_CUBIC, x * x * x, x));
}

inline precise Number op_gelu_tanh(Number x) {
  return Number(0.5f) * x * (Number(1) + gelu_curve(x));
}

inline precise Number op_gelu_tanh_backward(Number gradient, Number x) {
  Number curve = gelu_curve(x);
  Number inner_slope = Number(SQRT_2_OVER_PI) * fma(Number(3) * GELU_CUBIC, x * x, Number(1));
  Number through_curve = Number(0.5f) * x * fma(-curve, curve, Number(1)) * inner_slope;
  return gradient * fma(Number(0.5f), Number(1) + curve, through_curve);
}
#endif

#if USES_softplus
inline precise Number op_softplus(Number x, Number beta, Number threshold) {
  return x * beta > threshold ? x : op_div(op_log1p(op_exp(x * beta)), beta);
}
#endif

#if USES_softplus_backward
inline
    precise Number op_softplus_backward(Number gradient, Number x, Number beta, Number threshold) {
  Number grown = op_exp(x * beta);
  return x * beta > threshold ? gradient : op_div(gradient * grown, grown + Number(1));
}
#endif

#if USES_elu
inline precise Number op_elu(Number x, Number alpha, Number scale, Number input_scale) {
  return x > Number(0) ? x * scale : op_expm1(x * input_scale) * (alpha * scale);
}
#endif

#if USES_elu_backward || USES_elu_backward_from_result
inline precise Number op_elu_backward(Number gradient, Number x, Number alpha, Number scale,
                                      Number input_scale) {
  Number below = gradient * input_scale * (alpha * scale) * op_exp(x * input_scale);
  return x <= Number(0) ? below : gradient * scale;
}

inline precise Number op_elu_backward_from_result(Number gradient, Number y, Number alpha,
                                                  Number scale, Number input_scale) {
  return y <= Number(0) ? gradient * input_scale * (y + alpha * scale) : gradient * scale;
}
#endif

#if USES_log_sigmoid
inline precise Number op_log_sigmoid(Number x) {
  return (x < Number(0) ? x : Number(0)) - op_log1p(op_exp(-abs(x)));
}
#endif

#if USES_log_sigmoid_backward
inline precise Number op_log_sigmoid_backward(Number gradient, Number x) {
  Number small = op_exp(-abs(x));
  Number share = op_div(small, Number(1) + small);
  return gradient * (x < Number(0) ? Number(1) - share : share);
}
#endif
