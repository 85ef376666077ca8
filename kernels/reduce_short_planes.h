// Sums planes too small to be read one by one. The inner space is the whole input: a group reads
// args.chunk planes as one stretch, and leaves every term in shared memory.

#include "kernels/reduce_planes.h"

inline void run_group() {
  const uint step = uint(THREADS * WIDTH);
  uint first_plane = group_index() * args.chunk;
  uint start = first_plane * args.row_length;
  uint end = min(start + args.chunk * args.row_length, args.inner_count);
  uint skew = start % uint(WIDTH);
  uint slot = thread_index() * uint(WIDTH);
  Runs runs[RUNS];
  load_trip(runs, origin(), start - skew + slot, step, end);
  UNROLL for (int r = 0; r < RUNS; ++r) {
    UNROLL for (int j = 0; j < WIDTH; ++j) {
      shared_sums[term_slot(slot + uint(r) * step + uint(j))] =
          evaluate(0, runs[r], j, no_totals());
    }
  }
  add_up_planes(first_plane, args.chunk, 0u, skew, args.row_length, args.row_length);
}
