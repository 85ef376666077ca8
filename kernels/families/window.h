// Short reductions of terms that are loaded from computed addresses, as in pooling. A thread walks
// the whole windows of RUNS outputs. All threads take the same term at once, so a term is located
// once for all of them.

#include "kernels/families/reduction.h"

inline void run_group() {
  uint first = group_index() * uint(THREADS * RUNS) + thread_index();
  if (first >= args.inner_count) return;
  Offsets windows[RUNS];
  Tally tallies[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r) {
    uint index = min(first + uint(r * THREADS), args.inner_count - 1u);
    windows[r] = locate(origin(), 0, INNER_RANK, index);
    tallies[r] = identity(0);
  }
  ROLLED for (uint term = 0u; term < args.outer_count; ++term) {
    Offsets step = locate_outer(term);
    Tally terms[RUNS];
    UNROLL for (int r = 0; r < RUNS; ++r) {
      Offsets at = windows[r];
      UNROLL for (int operand = 0; operand < OPERANDS; ++operand)
        at.of[operand] += step.of[operand];
      Runs runs = load_row_elements(at);
      terms[r] = evaluate(0, runs, 0, no_totals());
    }
    UNROLL for (int r = 0; r < RUNS; ++r)
      tallies[r] = merge(0, tallies[r], terms[r]);
  }
  UNROLL for (int r = 0; r < RUNS; ++r) {
    Totals totals = no_totals();
    settle(0, tallies[r], totals);
    if (first + uint(r * THREADS) < args.inner_count) finish_row(windows[r], totals);
  }
}
