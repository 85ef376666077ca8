// Elementwise programs. A thread owns RUNS runs of the flattened output.

#include "kernels/families/elementwise.h"

inline void run_group() {
  const uint step = uint(THREADS * WIDTH);
  uint first = group_index() * step * uint(RUNS) + thread_index() * uint(WIDTH);
  // Left to the loop below, this test would draw the first run's loads in behind it.
  if (first >= args.inner_count) return;
  Runs runs[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r) {
    runs[r] = load_runs(origin(), bounded_run(first + uint(r) * step, args.inner_count));
  }
#if LOADS_FIRST
  // A store might alias the loads at computed addresses, and would keep them from being in flight
  // together.
  UNROLL for (int r = 0; r < RUNS; ++r)
    evaluate_runs(runs[r], no_totals());
#endif
  UNROLL for (int r = 0; r < RUNS; ++r) {
    uint index = first + uint(r) * step;
    if (index < args.inner_count) {
#if !LOADS_FIRST
      mend_runs(runs[r], origin(), index);
      evaluate_runs(runs[r], no_totals());
#endif
      store_runs(runs[r], origin(), index);
    }
  }
}
