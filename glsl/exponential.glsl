// exp and log for float, on the cores of kernels/power.h. GLSL's own lose accuracy for large
// arguments and near 1.

float op_exp(float a) {
  const float log2_e = 1.44269502;
  const float log2_e_low = 1.92596303e-8;
  precise float high = a * log2_e;
  if (!(abs(high) < 200.0)) return rough_exp2(high);
  return unscale(exp2_pair(high, fma(a, log2_e_low, residual(a, log2_e, -high))));
}

// log2(a) * (factor + factor_low)
float scaled_log(float a, float factor, float factor_low) {
  FloatPair binary = log2_pair(a);
  precise float sum = binary.high + binary.low;
  precise float lost = (binary.high - sum) + binary.low;
  precise float product = sum * factor;
  precise float result =
      product + (product_error(sum, factor, product) + fma(lost, factor, sum * factor_low));
  bool negative = bits_of(a) > 0x80000000u;  // a comparison might flush it
  return negative ? NOT_A_NUMBER : is_finite_nonzero(a) ? result : rough_log2(a);
}

// exp for a <= 0, in fewer instructions, and within 5 ULP on any device. A softmax takes two
// for each element. The first part of log(2) is short, so that its product is exact.
float op_decay(float a) {
  float bounded = a < -110.0 ? -110.0 : a;
  float whole = roundEven(bounded * 1.44269502);
  precise float rest = (bounded - whole * 0.693145752) - whole * 1.42860677e-6;
  return ldexp(exp2(rest * 1.44269502), int(whole));
}

float op_log(float a) { return scaled_log(a, 0.693147182, -1.90465421e-9); }
float op_log2(float a) { return scaled_log(a, 1.0, 0.0); }
float op_log10(float a) { return scaled_log(a, 0.30103001, -1.43209888e-8); }
