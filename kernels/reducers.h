// Reductions of a real Number whose tallies have several parts. Each merges the second into the
// first.

// Chan, Golub and LeVeque's update. Unlike a sum of squares, it does not cancel for a large mean.
inline void merge_moments(INOUT(Number) count, INOUT(Number) mean, INOUT(Number) squares,
                          Number other_count, Number other_mean, Number other_squares) {
  Number total = op_add(count, other_count);
  Number share = count == Number(0) ? Number(1) : op_mul(other_count, rough_reciprocal(total));
  Number gap = op_sub(other_mean, mean);
  Number shift = op_mul(gap, share);
  // In this order, an empty tally beside a huge mean does not overflow.
  squares = op_add(squares, op_multiply_add(op_mul(shift, count), gap, other_squares));
  mean = op_add(mean, shift);
  count = total;
}

// Only the sum that goes with the lesser maximum has to be scaled.
inline void merge_exponentials(INOUT(Number) peak, INOUT(Number) sum, Number other_peak,
                               Number other_sum) {
  bool leads = peak > other_peak;
  Number scale = peak == other_peak ? Number(1) : op_decay(-abs(op_sub(peak, other_peak)));
  sum = op_multiply_add(leads ? other_sum : sum, scale, leads ? sum : other_sum);
  peak = op_maximum(peak, other_peak);
}
