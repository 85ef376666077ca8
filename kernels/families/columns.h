// Reductions across a slower dim. The inner space counts columns, and the outer one is reduced.
// A group is some lanes wide, each lane with a run of columns, and as deep as its size leaves. It
// walks down once per stage, and once more for outputs that have an element per input.

#include "kernels/families/reduction.h"

// Saying that per-row outputs do not move with the depth spares each load the work of finding its
// skew.
inline Offsets locate_depth(uint depth) {
  Offsets offsets = locate_outer(depth);
#define HOLD(operand) \
  if (PER_ROW[operand]) offsets.of[operand] = 0u;
  EACH_OUTPUT(HOLD)
  return offsets;
}

inline void load_down(INOUT_ARRAY(Runs, runs, RUNS), uint index, uint first, uint step, uint end) {
  UNROLL for (int r = 0; r < RUNS; ++r)
    runs[r] = load_runs(locate_depth(min(first + uint(r) * step, end - 1u)), index);
}

inline void run_group() {
  uint split = quotient(group_index(), args.groups_per_split);
  uint lane = thread_index() & (1u << args.lane_bits) - 1u;
  uint wanted = (((group_index() - split * args.groups_per_split.size) << args.lane_bits) + lane) *
                uint(WIDTH);
  uint index = bounded_run(wanted, args.inner_count);
  uint depth = thread_index() >> args.lane_bits;
  uint step = uint(THREADS) >> args.lane_bits;
  uint begin = split * args.terms_per_split + depth;
  uint end = min((split + 1u) * args.terms_per_split, args.outer_count);

  Runs runs[RUNS];
  Totals totals[WIDTH];
  UNROLL for (int j = 0; j < WIDTH; ++j)
    totals[j] = no_totals();
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    Tallies tallies;
    UNROLL for (int j = 0; j < WIDTH; ++j)
      tallies.of[j] = identity(stage);
    ROLLED for (uint first = begin; first < end; first += step * uint(RUNS)) {
      load_down(runs, index, first, step, end);
      UNROLL for (int r = 0; r < RUNS; ++r) {
        UNROLL for (int j = 0; j < WIDTH; ++j) {
          Tally merged = merge(stage, tallies.of[j], evaluate(stage, runs[r], j, totals[j]));
          tallies.of[j] = either(first + uint(r) * step < end, merged, tallies.of[j]);
        }
      }
    }
    combine(stage, tallies, args.lane_bits, uint(THREAD_BITS));
    UNROLL for (int j = 0; j < WIDTH; ++j)
      settle(stage, tallies.of[j], totals[j]);
  }
  if (wanted >= args.inner_count) return;

#if WRITES_ELEMENTS
  ROLLED for (uint first = begin; first < end; first += step * uint(RUNS)) {
    load_down(runs, index, first, step, end);
    UNROLL for (int r = 0; r < RUNS; ++r) {
      UNROLL for (int j = 0; j < WIDTH; ++j)
        evaluate(STAGES, runs[r], j, totals[j]);
      if (first + uint(r) * step < end)
        store_runs(runs[r], locate_depth(first + uint(r) * step), index);
    }
  }
#endif
  if (depth != 0u) return;

  Runs top = load_runs(origin(), index);
  UNROLL for (int j = 0; j < WIDTH; ++j)
    evaluate(STAGES, top, j, totals[j]);
  Offsets set = in_set(origin(), split * args.split_bytes);
#define STORE_COLUMNS(operand) \
  if (PER_ROW[operand]) store_run(operand, top.of[operand], set, index);
  EACH_OUTPUT(STORE_COLUMNS)
}
