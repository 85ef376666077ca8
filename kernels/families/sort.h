// Sorts segments in shared memory. Each thread sorts its own slots, and then stretches of them are
// merged two by two.
//
//   args.kept  how many of each segment are finished; they follow those of the one before

#include "kernels/families/pairs.h"

inline void put_in_order(INOUT(Pair) a, INOUT(Pair) b) {
  bool swaps = precedes(b, a);
  Pair first = either(swaps, b, a);
  b = either(swaps, a, b);
  a = first;
}

// By odd-even transposition.
inline void sort_own_slots() {
  uint own = thread_index() * uint(RUNS);
  Pair pairs[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r)
    pairs[r] = take_pair(own + uint(r));
  ROLLED for (int turn = 0; turn < RUNS / 2; ++turn) {
    UNROLL for (int r = 1; r < RUNS; r += 2)
      put_in_order(pairs[r - 1], pairs[r]);
    UNROLL for (int r = 2; r < RUNS; r += 2)
      put_in_order(pairs[r - 1], pairs[r]);
  }
  UNROLL for (int r = 0; r < RUNS; ++r)
    put_pair(own + uint(r), pairs[r]);
}

inline void run_group() {
  Share share = share_of(args.first_group + group_index());
  uint first = share.split << args.segment_bits;
  Pair pairs[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r) {
    Spot spot = spot_of(share, r);
    uint index = first + spot.along;
    pairs[r] = either(index < args.inner_count, pair_at(locate_row(spot.row), index), last_pair());
  }
  UNROLL for (int r = 0; r < RUNS; ++r)
    put_pair(spot_of(share, r).slot, pairs[r]);
  barrier();
  sort_own_slots();
  barrier();
  ROLLED for (uint sorted = uint(RUNS); sorted < 1u << args.segment_bits; sorted *= 2u) {
    uint begin = thread_index() * uint(RUNS) & ~(2u * sorted - 1u);
    merge_slots(begin, begin + sorted, begin + 2u * sorted);
  }
  uint kept = min(args.kept, args.inner_count - first);
  ROLLED for (int r = 0; r < RUNS; ++r) {
    Spot spot = spot_of(share, r);
    if (spot.row < args.outer_count && spot.along < kept)
      finish_pair(locate_row(spot.row), share.split * args.kept + spot.along, take_pair(spot.slot));
  }
}
