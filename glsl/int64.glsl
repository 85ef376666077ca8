// int64_t as two words, for a device that lacks shaderInt64. It stands in for kernels/int64.h, and
// for number.h, ordered.h and integer.h with that Number.

struct Int64 {
  uint low;
  uint high;
};
#define int64_t Int64

Int64 decode_int64(Words stored) { return Int64(stored.x, stored.y); }
Words encode_int64(Int64 value) { return Words(value.low, value.high, 0u, 0u); }

Int64 to_int64(Int64 value) { return value; }
Int64 to_int64(int value) { return Int64(uint(value), uint(value >> 31)); }
Int64 to_int64(bool value) { return Int64(uint(value), 0u); }

bool is_negative(Int64 a) { return int(a.high) < 0; }
bool is_below_unsigned(Int64 a, Int64 b) {
  return a.high == b.high ? a.low < b.low : a.high < b.high;
}

bool op_eq(Int64 a, Int64 b) { return a == b; }
bool op_ne(Int64 a, Int64 b) { return a != b; }
bool op_lt(Int64 a, Int64 b) {
  return a.high == b.high ? a.low < b.low : int(a.high) < int(b.high);
}
bool op_gt(Int64 a, Int64 b) { return op_lt(b, a); }
bool op_le(Int64 a, Int64 b) { return !op_lt(b, a); }
bool op_ge(Int64 a, Int64 b) { return !op_lt(a, b); }

Int64 either(bool first, Int64 a, Int64 b) {
  return Int64(first ? a.low : b.low, first ? a.high : b.high);
}

Int64 op_where(int condition, Int64 a, Int64 b) { return either(condition != 0, a, b); }
Int64 op_maximum(Int64 a, Int64 b) { return either(op_lt(a, b), b, a); }
Int64 op_minimum(Int64 a, Int64 b) { return either(op_lt(a, b), a, b); }

Int64 op_bitwise_and(Int64 a, Int64 b) { return Int64(a.low & b.low, a.high & b.high); }
Int64 op_bitwise_or(Int64 a, Int64 b) { return Int64(a.low | b.low, a.high | b.high); }
Int64 op_bitwise_xor(Int64 a, Int64 b) { return Int64(a.low ^ b.low, a.high ^ b.high); }
Int64 op_bitwise_not(Int64 a) { return Int64(~a.low, ~a.high); }

Int64 op_add(Int64 a, Int64 b) {
  uint low = a.low + b.low;
  return Int64(low, a.high + b.high + uint(low < a.low));
}

Int64 op_sub(Int64 a, Int64 b) {
  return Int64(a.low - b.low, a.high - b.high - uint(a.low < b.low));
}

Int64 op_mul(Int64 a, Int64 b) {
  return Int64(a.low * b.low, multiply_high(a.low, b.low) + a.low * b.high + a.high * b.low);
}

Int64 op_multiply_add(Int64 a, Int64 b, Int64 c) { return op_add(op_mul(a, b), c); }
Int64 op_neg(Int64 a) { return op_sub(to_int64(0), a); }
Int64 negated_if(bool negates, Int64 a) { return either(negates, op_neg(a), a); }
Int64 op_abs(Int64 a) { return negated_if(is_negative(a), a); }
Int64 op_sgn(Int64 a) { return to_int64(is_negative(a) ? -1 : int(a != to_int64(0))); }

// These two take a count below 64.
Int64 shifted_left(Int64 a, uint count) {
  if (count >= 32u) return Int64(0u, a.low << count - 32u);
  return Int64(a.low << count, a.high << count | a.low >> 1 >> 31u - count);
}

// `fill` is the word that comes in from above.
Int64 shifted_right(Int64 a, uint count, uint fill) {
  if (count >= 32u) return Int64(funnel_right(a.high, fill, count - 32u), fill);
  return Int64(funnel_right(a.low, a.high, count), funnel_right(a.high, fill, count));
}

Int64 halved(Int64 a) { return shifted_right(a, 1u, 0u); }

#if USES_shift_left || USES_shift_right
Int64 op_shift_left(Int64 a, Int64 count, Int64 bits) {
  return either(is_below_unsigned(count, bits), shifted_left(a, count.low & 63u), to_int64(0));
}

Int64 op_shift_right(Int64 a, Int64 count, Int64 bits) {
  return shifted_right(a, is_below_unsigned(count, bits) ? count.low : 63u,
                       is_negative(a) ? ~0u : 0u);
}
#endif

#if NEEDS_QUOTIENT
// Long division, a bit at a time, unless both fit a word.
Int64 unsigned_quotient(Int64 a, Int64 b) {
  if ((a.high | b.high) == 0u) return Int64(a.low / b.low, 0u);
  Int64 rest = to_int64(0);
  ROLLED for (int bit = 0; bit < 64; ++bit) {
    rest = shifted_left(rest, 1u);
    rest.low |= a.high >> 31;
    bool goes_in = !is_below_unsigned(rest, b);
    rest = either(goes_in, op_sub(rest, b), rest);
    a = shifted_left(a, 1u);  // the quotient's bits take the place of the dividend's
    a.low |= uint(goes_in);
  }
  return a;
}

Int64 op_div_trunc(Int64 a, Int64 b) {
  if (b == to_int64(0)) return to_int64(-1);
  return negated_if(is_negative(a) != is_negative(b), unsigned_quotient(op_abs(a), op_abs(b)));
}
#endif

bool int64_to_bool(Int64 a) { return a != to_int64(0); }
int int64_to_int(Int64 a) { return int(a.low); }

// The lowest bit of the leading word stands for all those that were dropped, so it rounds once.
float int64_to_float(Int64 a) {
  Int64 size = op_abs(a);
  uint dropped = uint(findMSB(size.high) + 1);
  uint leading = shifted_right(size, dropped, 0u).low | uint((size.low & low_mask(dropped)) != 0u);
  precise float result = float(leading) * with_exponent(is_negative(a) ? -1.0 : 1.0, int(dropped));
  return result;
}

// Each step is exact. What is out of range gives the least integer, as on x86.
#define INT64_FROM(Real)                                                        \
  Int64 to_int64(Real value) {                                                  \
    const Real word = Real(4294967296.0);                                       \
    if (!(abs(value) < word * word * Real(0.5))) return Int64(0u, 0x80000000u); \
    Real high = trunc(abs(value) * (Real(1) / word));                           \
    precise Real low = abs(value) - high * word;                                \
    return negated_if(value < Real(0), Int64(uint(low), uint(high)));           \
  }
INT64_FROM(float)

#if USES_FLOAT64
INT64_FROM(double)

double int64_to_double(Int64 a) {
  precise double result = double(int(a.high)) * 4294967296.0lf + double(a.low);
  return result;
}
#endif
