// sin, cos and tan of a Real. GLSL's own promise 11 bits, and only up to pi.

#if REAL_BITS == 32
// 2 / pi, as far as the largest double needs it. The binary point follows the second word.
const uint TWO_OVER_PI[] = {
    0x00000000u, 0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
    0x3c439041u, 0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u, 0x06492eeau, 0x09d1921cu,
    0xfe1deb1cu, 0xb129a73eu, 0xe88235f5u, 0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u,
    0x835339f4u, 0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu, 0x5a0a6d1fu,
    0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du, 0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u,
    0x8a5292eau, 0x6bfb5fb1u, 0x1f8d5d08u, 0x56033046u};

// As a whole number, low word first.
uvec2 significand_of(float a) { return uvec2(bits_of(a) & 0x7fffffu | 0x800000u, 0u); }
#else
uvec2 significand_of(double a) {
  return uvec2(words_of(a).x, words_of(a).y & 0xfffffu | 0x100000u);
}
#endif

// Adds a term to high + low. The last bit of `high` must be worth no less than the term's.
void accumulate(inout Real high, inout Real low, Real term) {
  precise Real sum = high + term;
  precise Real lost = low + ((high - sum) + term);
  high = sum;
  low = lost;
}

// Both reductions return the r between -pi/4 and pi/4 for which a = r + quarters * pi/2.

// Cody and Waite's. The parts of pi/2 are short enough for their products to be exact.
precise Real reduce_by_parts(Real a, out uint quarters) {
  Real whole = roundEven(a * BY_WIDTH(0.636619772, 0.6366197723675814lf));
  quarters = uint(whole);
  precise Real high = a - whole * BY_WIDTH(1.57080078, 1.570796325802803lf);
  high -= whole * BY_WIDTH(-4.41074371e-6, 9.920935184482005e-10lf);
  precise Real low = whole * -BY_WIDTH(-1.71512451e-15, -1.382333654893748e-32lf);
  precise Real third = whole * -BY_WIDTH(-4.37139533e-8, 6.123233932053594e-17lf);
  precise Real fourth = whole * -BY_WIDTH(2.56505928e-12, 6.368317301744316e-25lf);
  accumulate(high, low, third);
  accumulate(high, low, fourth);
  return high + low;
}

// Payne and Hanek's. The significand is multiplied by those words of 2/pi that reach the product's
// last whole bits and its fraction, from the lowest up. Each word of the product counts as signed,
// which rounds the whole part to nearest and leaves nothing to cancel in the fraction.
precise Real reduce_by_words(Real a, out uint quarters) {
  // Enough for the significand, the nearest that any Real comes to a multiple of pi/2, and a
  // result.
  const int fraction_words = REAL_BITS == 32 ? 3 : 6;
  const Real per_word = Real(1) / Real(4294967296.0);
  int last_bit = exponent_of(a) - (REAL_BITS == 32 ? 23 : 52);
  uvec2 significand = significand_of(a);
  uvec2 carried = uvec2(0u);
  precise Real high = Real(0), low = Real(0);
  ROLLED for (int place = fraction_words; place >= 0; --place) {
    int index = (last_bit + 63 >> 5) + place;
    uint word = funnel_right(TWO_OVER_PI[index], TWO_OVER_PI[index - 1], uint(-last_bit & 31));
    uint carry, middle_carry;
    quarters = uaddCarry(carried.x, significand.x * word, carry);
    if (place == 0) break;
    carry += (quarters >> 31) + carried.y;
    carried.x = uaddCarry(multiply_high(significand.x, word), significand.y * word, middle_carry);
    carried.x = uaddCarry(carried.x, carry, carry);
    carried.y = multiply_high(significand.y, word) + middle_carry + carry;

    Real earlier = high;
    high = Real(int(quarters & 0xfffff000u));
    accumulate(high, low, Real(quarters & 0xfffu));
    accumulate(high, low, earlier);
    high *= per_word;
    low *= per_word;
  }
  Real product = high * Real(HALF_PI);
  return product + (product_error(high, Real(HALF_PI), product) +
                    fma(high, HALF_PI_LOW, low * Real(HALF_PI)));
}

// Of |a|.
precise Real reduce_angle(Real a, out uint quarters) {
  quarters = 0u;
  if (abs(a) < BY_WIDTH(1 << 12, 1 << 26)) return reduce_by_parts(abs(a), quarters);
  return isinf(a) || isnan(a) ? Real(NOT_A_NUMBER) : reduce_by_words(a, quarters);
}

// sin(r + quarters * pi/2)
precise Real turned_sine(Real r, uint quarters) {
  Real square = r * r;
  Real result = (quarters & 1u) == 0u ? fma(r * square, sin_series(square), r)
                                      : fma(square, cos_series(square), Real(1));
  return (quarters & 2u) == 0u ? result : -result;
}

precise Real op_sin(Real a) {
  uint quarters;
  Real r = reduce_angle(a, quarters);
  return turned_sine(r, quarters) * with_sign_of(Real(1), a);
}

precise Real op_cos(Real a) {
  uint quarters;
  Real r = reduce_angle(a, quarters);
  return turned_sine(r, quarters + 1u);
}

precise Real op_tan(Real a) {
  uint quarters;
  Real r = reduce_angle(a, quarters);
  Real sine = turned_sine(r, quarters);
  Real cosine = turned_sine(r, quarters + 1u);
  return (cosine == Real(1) ? sine : moderate_quotient(sine, cosine)) * with_sign_of(Real(1), a);
}
