// What the two kernels of the merge sort share. They order pairs of a key and its place. A key is
// turned into an unsigned number once, so no float is compared, and no denormal is flushed.
//
//   KEY_BITS, KEY_HAS_SIGN, KEY_EXPONENT_BITS  the format of the program's keys
//   args.key_flip     all ones for a descending sort
//   args.first_group  since a pass may take several launches

#include "kernels/families/segments.h"

#define KEY_WORDS ((KEY_BITS + 31) / 32)

struct Pair {
  uint high;
  uint low;  // 0 for a key of one word
  uint place;
};

// Comes after any real pair.
inline Pair last_pair() {
  Pair pair = {~0u, KEY_WORDS > 1 ? ~0u : 0u, ~0u};
  return pair;
}

inline bool precedes(Pair a, Pair b) {
  return a.high != b.high ? a.high < b.high : a.low != b.low ? a.low < b.low : a.place < b.place;
}

inline Pair either(bool first, Pair a, Pair b) {
  Pair pair = {choose(first, a.high, b.high), choose(first, a.low, b.low),
               choose(first, a.place, b.place)};
  return pair;
}

inline Pair pair_at(Offsets row, uint index) {
  const uint sign = 0x80000000u;
  Tally term = term_at(row, index);
  uint high = term.word[KEY_WORDS - 1] << (32 * KEY_WORDS - KEY_BITS);
  uint low = KEY_WORDS > 1 ? term.word[0] : 0u;
#if KEY_EXPONENT_BITS > 0
  const uint infinity = ~0u << 32 - KEY_EXPONENT_BITS >> 1;
  uint magnitude = high & ~sign | min(low, 1u);
  uint negative = high >= sign && magnitude != 0u ? ~0u : 0u;
  high = magnitude > infinity ? ~0u : (high | sign) ^ negative;
  low = magnitude > infinity ? 0u : low ^ negative;
#elif KEY_HAS_SIGN
  high ^= sign;
#endif
  Pair pair = {high ^ args.key_flip, KEY_WORDS > 1 ? low ^ args.key_flip : 0u,
               term.word[KEY_WORDS]};
  return pair;
}

inline void finish_pair(Offsets row, uint index, Pair pair) {
  Tally total = blank_tally();
  total.word[0] = pair.low;
  total.word[KEY_WORDS - 1] = pair.high;
  total.word[KEY_WORDS] = pair.place;
  finish_at(row, index, total);
}

inline void put_pair(uint slot, Pair pair) {
  uint at = banked(slot);
  shared_words[at] = pair.place;
  shared_words[uint(SLOTS) + at] = pair.high;
#if KEY_WORDS > 1
  shared_words[uint(2 * SLOTS) + at] = pair.low;
#endif
}

inline Pair take_pair(uint slot) {
  uint at = banked(slot);
  Pair pair = {shared_words[uint(SLOTS) + at], 0u, shared_words[at]};
#if KEY_WORDS > 1
  pair.low = shared_words[uint(2 * SLOTS) + at];
#endif
  return pair;
}

inline Pair take_pair_before(uint slot, uint end) {
  return either(slot < end, take_pair(slot % uint(SLOTS)), last_pair());
}

// Merges the sorted slots [begin, middle) and [middle, end), each thread filling its own. It finds
// by bisection how much of each comes before those, which is known as the merge path.
inline void merge_slots(uint begin, uint middle, uint end) {
  uint own = thread_index() * uint(RUNS);
  uint sum = own + middle;  // of the two slots that this thread starts from
  uint a = max(begin + end, sum) - end;
  ROLLED for (uint above = min(own, middle); a < above;) {
    uint probe = (a + above) / 2u;
    bool taken = precedes(take_pair(probe), take_pair(sum - probe - 1u));
    a = taken ? probe + 1u : a;
    above = taken ? above : probe;
  }
  uint b = sum - a;
  Pair next_a = take_pair_before(a, middle);
  Pair next_b = take_pair_before(b, end);
  Pair merged[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r) {
    bool from_a = precedes(next_a, next_b);
    merged[r] = either(from_a, next_a, next_b);
    a += uint(from_a);
    b += uint(!from_a);
    Pair next = take_pair_before(from_a ? a : b, from_a ? middle : end);
    next_a = either(from_a, next, next_a);
    next_b = either(from_a, next_b, next);
  }
  barrier();
  UNROLL for (int r = 0; r < RUNS; ++r)
    put_pair(own + uint(r), merged[r]);
  barrier();
}
