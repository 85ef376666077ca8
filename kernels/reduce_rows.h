// Sums along the fastest dims. The inner space is a row, the outer one counts rows, and a power of
// two of threads shares each row. A row is walked once per sum, and once more for outputs that have
// an element per input; when it fits in registers (RESIDENT) it is loaded only once.

#include "kernels/reduce.h"

inline Sum sum_run(const int stage, Runs runs, Piece piece, Totals totals) {
  Sum sum = Sum(0);
  UNROLL for (int j = 0; j < WIDTH; ++j) {
    Sum term = evaluate(stage, runs, j, totals);
    if (has_element(piece, j)) sum = j == 0 ? term : op_add(sum, term);
  }
  return sum;
}

inline void run_group() {
  uint split = quotient(group_index(), args.grid[0]);
  uint row_index = ((group_index() - split * args.grid[0].size) * uint(THREADS) >> args.lane_bits) +
                   (thread_index() >> args.lane_bits);
  bool stores = row_index < args.outer_count;
  Offsets row = locate_outer(min(row_index, args.outer_count - 1u));
  uint lane = thread_index() & (1u << args.lane_bits) - 1u;
  uint step = uint(WIDTH) << args.lane_bits;
  uint begin = split * args.chunk + lane * uint(WIDTH);
  uint end = min((split + 1u) * args.chunk, args.inner_count);

  Runs runs[RUNS];
  if (RESIDENT) load_trip(runs, row, begin, step, end);
  Totals totals = no_totals();
  UNROLL for (int stage = 0; stage < SUMS + int(WRITES_ELEMENTS); ++stage) {
    Partials partials;
    partials.of[0] = Sum(0);
    ROLLED for (uint first = begin; first < end; first += step * uint(RUNS)) {
      if (!RESIDENT) load_trip(runs, row, first, step, end);
      Sum trip = Sum(0);
      UNROLL for (int r = 0; r < RUNS; ++r) {
        uint index = first + uint(r) * step;
        if (stage < SUMS) {
          Sum sum = op_add(trip, sum_run(stage, runs[r], piece_at(row, index), totals));
          trip = index < end ? sum : trip;
        } else if (stores && index < end) {
          finish_runs(runs[r], row, index, totals);
        }
      }
      partials.of[0] = op_add(partials.of[0], trip);
      if (RESIDENT) break;
    }
    if (stage < SUMS) {
      combine(partials, 0u, args.lane_bits);
      totals.of[stage] = partials.of[0];
    }
  }
  if (stores && lane == 0u) finish_row(split_offsets(row, split), totals);
}
