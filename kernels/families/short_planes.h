// Reduces planes too small to be read one by one. The inner space is the whole input: a group reads
// args.planes_per_group of them as one stretch, and leaves every term in shared memory.

#include "kernels/families/planes.h"

inline void run_group() {
  const uint step = uint(THREADS * WIDTH);
  uint first_plane = group_index() * args.planes_per_group;
  uint start = first_plane * args.plane_length;
  uint end = min(start + args.planes_per_group * args.plane_length, args.inner_count);
  uint skew = start % uint(WIDTH);
  uint slot = thread_index() * uint(WIDTH);
  Runs runs[RUNS];
  load_turn(runs, origin(), start - skew + slot, step, end);
  UNROLL for (int r = 0; r < RUNS; ++r) {
    UNROLL for (int j = 0; j < WIDTH; ++j) {
      put_tally(0, term_slot(slot + uint(r) * step + uint(j)),
                evaluate(0, runs[r], j, no_totals()));
    }
  }
  finish_planes(first_plane, args.planes_per_group, 0u, skew, args.plane_length, args.plane_length);
}
