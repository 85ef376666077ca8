// What the two reductions share that add up their terms in shared memory. A plane is the terms of a
// few outputs, which take turns: args.grid[1] of them, and just one for a row. The outer space
// counts outputs.

#include "kernels/reduce.h"

// The slots before these are left to combine().
inline uint term_slot(uint index) { return uint(THREADS * PARTIALS) + index; }

// Finishes the outputs of `planes` planes. Each has left `length` terms in shared memory: the first
// from `first_slot` on, and the next `pitch` further.
inline void add_up_planes(uint first_plane, uint planes, uint split, uint first_slot, uint pitch,
                          uint length) {
  barrier();
  uint period = args.grid[1].size;
  uint outputs = min(planes * period, args.outer_count - first_plane * period);
  uint lane = thread_index() & (1u << args.lane_bits) - 1u;
  uint step = uint(THREADS) >> args.lane_bits;
  ROLLED for (uint first = 0u; first < outputs; first += step * uint(PARTIALS)) {
    uint own = first + (thread_index() >> args.lane_bits);
    uint slots[PARTIALS];
    Partials partials;
    UNROLL for (int i = 0; i < PARTIALS; ++i) {
      uint result = min(own + uint(i) * step, outputs - 1u);
      slots[i] = term_slot(first_slot + result + quotient(result, args.grid[1]) * (pitch - period));
      partials.of[i] = Sum(0);
    }
    ROLLED for (uint term = lane * period; term < length; term += period << args.lane_bits) {
      UNROLL for (int i = 0; i < PARTIALS; ++i)
        partials.of[i] = op_add(partials.of[i], shared_sums[slots[i] + term]);
    }
    if (args.lane_bits > 0u) combine(partials, 0u, args.lane_bits);
    UNROLL for (int i = 0; i < PARTIALS; ++i) {
      uint result = own + uint(i) * step;
      Totals totals;
      totals.of[0] = partials.of[i];
      if (result < outputs && lane == 0u)
        finish_row(split_offsets(locate_outer(first_plane * period + result), split), totals);
    }
  }
}
