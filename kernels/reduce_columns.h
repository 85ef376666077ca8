// Sums across a slower dim. The inner space counts outputs, and the outer one is summed over.
// A group is some lanes wide, each lane with a run of outputs, and as deep as its size leaves.

#include "kernels/reduce.h"

// Outputs do not move with the depth. Saying so spares each load the work of finding its skew.
inline Offsets locate_depth(uint depth) {
  Offsets offsets = locate_outer(depth);
  offsets.of[OPERANDS - 1] = 0u;
  return offsets;
}

inline void run_group() {
  uint split = quotient(group_index(), args.grid[0]);
  uint lane = thread_index() & (1u << args.lane_bits) - 1u;
  uint wanted =
      (((group_index() - split * args.grid[0].size) << args.lane_bits) + lane) * uint(WIDTH);
  uint index = bounded_run(wanted, args.inner_count);
  uint depth = thread_index() >> args.lane_bits;
  uint step = uint(THREADS) >> args.lane_bits;
  uint end = min((split + 1u) * args.chunk, args.outer_count);

  Partials partials;
  UNROLL for (int j = 0; j < WIDTH; ++j)
    partials.of[j] = Sum(0);
  ROLLED for (uint first = split * args.chunk + depth; first < end; first += step * uint(RUNS)) {
    Runs runs[RUNS];
    UNROLL for (int r = 0; r < RUNS; ++r) {
      runs[r] = load_runs(locate_depth(min(first + uint(r) * step, end - 1u)), index);
    }
    UNROLL for (int r = 0; r < RUNS; ++r) {
      uint row = first + uint(r) * step;
      UNROLL for (int j = 0; j < WIDTH; ++j) {
        Sum sum = op_add(partials.of[j], evaluate(0, runs[r], j, no_totals()));
        partials.of[j] = row < end ? sum : partials.of[j];
      }
    }
  }
  combine(partials, args.lane_bits, uint(THREAD_BITS));
  if (depth != 0u || wanted >= args.inner_count) return;

  Runs runs = load_runs(origin(), index);
  UNROLL for (int j = 0; j < WIDTH; ++j) {
    Totals totals;
    totals.of[0] = partials.of[j];
    evaluate(SUMS, runs, j, totals);
  }
  store_runs(runs, split_offsets(origin(), split), index);
}
