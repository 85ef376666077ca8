// Running totals. A group walks its split of some rows a segment at a time, and carries each row's
// total on. Terms are merged in a fixed order, so results repeat bit for bit.
//
//   SEED  the operand that has the totals up to the end of each split, or -1 if there is only one

#include "kernels/families/reduction.h"
#include "kernels/families/segments.h"

// The total of the splits before this one, for the row that this thread works on.
inline Tally seed_of(Share share) {
  Tally seed = identity(0);
#if SEED >= 0
  Offsets row = locate_row(share.first_row + (thread_index() * uint(RUNS) >> args.segment_bits));
  Address first = advance(args.address[SEED], row.of[SEED]);
  if (share.split > 0u) {
    set_part(seed, 0, TALLY_WORDS,
             load(advance(first, (share.split - 1u) * args.split_bytes), 4 * TALLY_WORDS));
  }
#endif
  return seed;
}

// Doubles the threads that `total` covers. `before` is what those of them before this one have.
inline void widen(INOUT(Tally) before, INOUT(Tally) total, Tally other, uint bit) {
  bool later = (thread_index() >> bit & 1u) != 0u;
  before = either(later, merge(0, other, before), before);
  total = merge(0, either(later, other, total), either(later, total, other));
}

// Turns a thread's `total` into its segment's, and returns that of the threads before it.
inline Tally scan_threads(INOUT(Tally) total) {
  Tally before = identity(0);
  uint end_bit = args.segment_bits - uint(RUN_BITS);
  uint bit = 0u;
  for (; bit < min(end_bit, uint(SUBGROUP_BITS)); ++bit)
    widen(before, total, shuffle_tally(0, total, 1u << bit), bit);
  for (; bit < end_bit; ++bit) {
    // A thread's first slot is free, since it has taken what was there.
    put_tally(0, banked(thread_index() * uint(RUNS)), total);
    barrier();
    Tally other = take_tally(0, banked((thread_index() ^ 1u << bit) * uint(RUNS)));
    barrier();
    widen(before, total, other, bit);
  }
  return before;
}

inline void run_group() {
  Share share = share_of(group_index());
  uint begin = share.split * args.terms_per_split;
  uint end = min(begin + args.terms_per_split, args.inner_count);
  uint own = thread_index() * uint(RUNS);
  Tally carried = seed_of(share);
  ROLLED for (uint first = begin; first < end; first += 1u << args.segment_bits) {
    // What lies past a row's end is never stored, and no total that is stored includes it.
    Tally terms[RUNS];
    UNROLL for (int r = 0; r < RUNS; ++r) {
      Spot spot = spot_of(share, r);
      terms[r] = term_at(locate_row(spot.row), first + spot.along);
    }
    UNROLL for (int r = 0; r < RUNS; ++r)
      put_tally(0, banked(spot_of(share, r).slot), terms[r]);
    barrier();

    terms[0] = take_tally(0, banked(own));
    UNROLL for (int r = 1; r < RUNS; ++r)
      terms[r] = merge(0, terms[r - 1], take_tally(0, banked(own + uint(r))));
    Tally total = terms[RUNS - 1];
    Tally before = merge(0, carried, scan_threads(total));
    carried = merge(0, carried, total);
    UNROLL for (int r = 0; r < RUNS; ++r)
      put_tally(0, banked(own + uint(r)), merge(0, before, terms[r]));
    barrier();

    // A thread takes from the slots that it fills next, so the next turn needs no barrier.
    ROLLED for (int r = 0; r < RUNS; ++r) {
      Spot spot = spot_of(share, r);
      if (spot.row < args.outer_count && first + spot.along < end)
        finish_at(locate_row(spot.row), first + spot.along, take_tally(0, banked(spot.slot)));
    }
  }
}
