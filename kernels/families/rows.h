// Reductions along the fastest dims. The inner space is a row, the outer one counts rows, and a
// power of two of threads shares each row. A row is walked once per stage, and once more for
// outputs that have an element per input; when it fits in registers (RESIDENT) it is loaded only
// once.

#include "kernels/families/reduction.h"

inline Tally tally_run(const int stage, Runs runs, Piece piece, Totals totals) {
  Tally tally = identity(stage);
  UNROLL for (int j = 0; j < WIDTH; ++j) {
    Tally term = evaluate(stage, runs, j, totals);
    tally = either(has_element(piece, j), j == 0 ? term : merge(stage, tally, term), tally);
  }
  return tally;
}

inline void run_group() {
  const bool resident = RESIDENT != 0;
  uint split = quotient(group_index(), args.groups_per_split);
  uint row_index =
      ((group_index() - split * args.groups_per_split.size) * uint(THREADS) >> args.lane_bits) +
      (thread_index() >> args.lane_bits);
  bool stores = row_index < args.outer_count;
  Offsets row = locate_outer(min(row_index, args.outer_count - 1u));
  uint lane = thread_index() & (1u << args.lane_bits) - 1u;
  uint step = uint(WIDTH) << args.lane_bits;
  uint begin = split * args.terms_per_split + lane * uint(WIDTH);
  uint end = min((split + 1u) * args.terms_per_split, args.inner_count);

  Runs runs[RUNS];
  if (resident) load_turn(runs, row, begin, step, end);
  Totals totals = no_totals();
  UNROLL for (int stage = 0; stage < STAGES; ++stage) {
    Tallies tallies;
    tallies.of[0] = identity(stage);
    ROLLED for (uint first = begin; first < end; first += step * uint(RUNS)) {
      if (!resident) load_turn(runs, row, first, step, end);
      Tally turn = tally_run(stage, runs[0], piece_at(row, first), totals);
      UNROLL for (int r = 1; r < RUNS; ++r) {
        uint index = first + uint(r) * step;
        Tally run = tally_run(stage, runs[r], piece_at(row, index), totals);
        turn = either(index < end, merge(stage, turn, run), turn);
      }
      tallies.of[0] = merge(stage, tallies.of[0], turn);
      if (resident) break;
    }
    combine(stage, tallies, 0u, args.lane_bits);
    settle(stage, tallies.of[0], totals);
  }
  if (!stores) return;
#if WRITES_ELEMENTS
  ROLLED for (uint first = begin; first < end; first += step * uint(RUNS)) {
    if (!resident) load_turn(runs, row, first, step, end);
    UNROLL for (int r = 0; r < RUNS; ++r) {
      uint index = first + uint(r) * step;
      if (index < end) finish_runs(runs[r], row, index, totals);
    }
    if (resident) break;
  }
#endif
  if (lane == 0u) finish_row(in_set(row, split * args.split_bytes), totals);
}
