// What the two reductions share that merge their terms in shared memory. A plane is the terms of a
// few outputs, which take turns: args.period of them, and just one for a row. The outer space
// counts outputs.

#include "kernels/families/reduction.h"

// The slots before these are left to combine().
inline uint term_slot(uint index) { return uint(THREADS * TALLIES) + index; }

// Finishes the outputs of `planes` planes, in the set that is `set_bytes` on. Each plane has left
// `length` terms in shared memory: the first from `first_slot` on, and the next `pitch` further.
inline void finish_planes(uint first_plane, uint planes, uint set_bytes, uint first_slot,
                          uint pitch, uint length) {
  barrier();
  uint period = args.period.size;
  uint outputs = min(planes * period, args.outer_count - first_plane * period);
  uint lane = thread_index() & (1u << args.lane_bits) - 1u;
  uint step = uint(THREADS) >> args.lane_bits;
  ROLLED for (uint first = 0u; first < outputs; first += step * uint(TALLIES)) {
    uint own = first + (thread_index() >> args.lane_bits);
    uint slots[TALLIES];
    Tallies tallies;
    UNROLL for (int i = 0; i < TALLIES; ++i) {
      uint result = min(own + uint(i) * step, outputs - 1u);
      slots[i] = term_slot(first_slot + result + quotient(result, args.period) * (pitch - period));
      tallies.of[i] = identity(0);
    }
    ROLLED for (uint term = lane * period; term < length; term += period << args.lane_bits) {
      UNROLL for (int i = 0; i < TALLIES; ++i)
        tallies.of[i] = merge(0, tallies.of[i], take_tally(0, slots[i] + term));
    }
    if (args.lane_bits > 0u) combine(0, tallies, 0u, args.lane_bits);
    UNROLL for (int i = 0; i < TALLIES; ++i) {
      uint result = own + uint(i) * step;
      Totals totals = no_totals();
      settle(0, tallies.of[i], totals);
      if (result < outputs && lane == 0u)
        finish_row(in_set(locate_outer(first_plane * period + result), set_bytes), totals);
    }
  }
}
