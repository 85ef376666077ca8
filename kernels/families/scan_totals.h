// The total of each split of a scan. Only rows longer than a segment are split, so a group has one
// row or all of its rows side by side, and all that a thread loads is of one row.

#include "kernels/families/reduction.h"
#include "kernels/families/segments.h"

inline void run_group() {
  Share share = share_of(group_index());
  uint begin = share.split * args.terms_per_split;
  uint end = min(begin + args.terms_per_split, args.inner_count);
  Spot start = spot_of(share, 0);
  Offsets row = locate_row(start.row);
  Tallies tallies;
  tallies.of[0] = identity(0);
  ROLLED for (uint first = begin; first < end; first += 1u << args.segment_bits) {
    Tally turn = identity(0);
    UNROLL for (int r = 0; r < RUNS; ++r) {
      uint index = first + spot_of(share, r).along;
      turn = either(index < end, merge(0, turn, term_at(row, index)), turn);
    }
    tallies.of[0] = merge(0, tallies.of[0], turn);
  }
  combine(0, tallies, args.lane_bits, uint(THREAD_BITS));
  if (start.along == 0u && start.row < args.outer_count)
    finish_at(in_set(row, share.split * args.split_bytes), args.inner_count - 1u, tallies.of[0]);
}
