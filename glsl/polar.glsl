// Angles and lengths, for a Real.

#if NEEDS_ATAN
// The angle is folded into the first octant, where its tangent is at most 1.
precise Real op_atan2(Real y, Real x) {
  bool steep = abs(y) > abs(x);
  bool left = with_sign_of(Real(1), x) < Real(0);
  Real slope = op_div(abs(steep ? x : y), abs(steep ? y : x));
  if (abs(y) == abs(x)) slope = x == Real(0) ? Real(0) : Real(1);
  Real square = slope * slope;
  Real angle = fma(slope * square, atan_series(square), slope);
  Real quarters = Real(steep ? 1 : left ? 2 : 0);
  Real unfolded =
      quarters * Real(HALF_PI) + fma(quarters, HALF_PI_LOW, steep != left ? -angle : angle);
  return with_sign_of(unfolded, y);
}

// sqrt(1 - a^2)
Real other_leg(Real a) { return op_sqrt(residual(-a, a, Real(1))); }

Real op_atan(Real a) { return op_atan2(a, Real(1)); }
Real op_asin(Real a) { return op_atan2(a, other_leg(a)); }
Real op_acos(Real a) { return op_atan2(other_leg(a), a); }
#endif

#if NEEDS_HYPOT
// Scaled so that the larger is between 1 and 2, and no square that counts leaves the normal
// numbers.
precise Real op_hypot(Real a, Real b) {
  if (isinf(a) || isinf(b)) return Real(INFINITY);
  Real larger = abs(a) > abs(b) ? a : b;
  Real smaller = abs(a) > abs(b) ? b : a;
  int exponent = take_exponent(larger);
  int below = take_exponent(smaller) - exponent;
  smaller = times_power_of_two(smaller, below);
  return times_power_of_two(op_sqrt(fma(smaller, smaller, larger * larger)), exponent);
}
#endif
