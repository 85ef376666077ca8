// Sums rows too short, or too oddly aligned, to be read in runs one by one. The inner space is the
// whole input: a group reads many rows as one stretch, leaves the terms in shared memory, and adds
// them up there. The outer space counts rows.

#include "kernels/reduce.h"

inline void run_group() {
  uint row_length = args.row_length;
  uint group_rows = args.chunk;
  uint first_row = group_index() * group_rows;
  uint rows = min(group_rows, args.outer_count - first_row);

  const uint step = uint(THREADS * WIDTH);
  uint start = first_row * row_length;
  uint last_run = start + (rows * row_length - 1u) / uint(WIDTH) * uint(WIDTH);
  Runs runs[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r) {
    uint slot = uint(r) * step + thread_index() * uint(WIDTH);
    runs[r] = load_runs(origin(), min(start + slot, last_run));
  }
  UNROLL for (int r = 0; r < RUNS; ++r) {
    uint slot = uint(r) * step + thread_index() * uint(WIDTH);
    mend_runs(runs[r], origin(), min(start + slot, last_run));
    UNROLL for (int j = 0; j < WIDTH; ++j) {
      shared_sums[slot + uint(j)] = evaluate(0, runs[r], j, no_totals());
    }
  }
  barrier();

  // A row's lanes lie in one subgroup, so combine() leaves shared memory alone.
  uint lanes = 1u << args.lane_bits;
  uint lane = thread_index() & lanes - 1u;
  ROLLED for (uint first = 0u; first < rows; first += uint(THREADS) >> args.lane_bits) {
    uint row = first + (thread_index() >> args.lane_bits);
    uint row_start = min(row, rows - 1u) * row_length;
    Partials partials;
    partials.of[0] = Sum(0);
    for (uint slot = row_start + lane; slot < row_start + row_length; slot += lanes) {
      partials.of[0] = op_add(partials.of[0], shared_sums[slot]);
    }
    combine(partials, 0u, args.lane_bits);
    Totals totals;
    totals.of[0] = partials.of[0];
    if (row < rows && lane == 0u) finish_row(locate_outer(first_row + row), totals);
  }
}
