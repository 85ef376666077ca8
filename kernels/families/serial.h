// Scans that start afresh. A thread walks a short row by itself, and its neighbours walk the rows
// that lie beside it in memory. It fetches RUNS terms before it merges any, since a store would
// keep later loads from being in flight.

inline void run_group() {
  uint row = group_index() * uint(THREADS) + thread_index();
  if (row >= args.outer_count) return;
  Offsets base = locate_outer(row);
  Tally running = identity(0);
  ROLLED for (uint first = 0u; first < args.inner_count; first += uint(RUNS)) {
    Runs runs[RUNS];
    Tally terms[RUNS];
    UNROLL for (int r = 0; r < RUNS; ++r) {
      runs[r] = load_runs(base, min(first + uint(r), args.inner_count - 1u));
      terms[r] = evaluate(0, runs[r], 0, no_totals());
    }
    UNROLL for (int r = 0; r < RUNS; ++r) {
      running = merge(0, running, terms[r]);
      Totals totals = no_totals();
      settle(0, running, totals);
      if (first + uint(r) < args.inner_count) evaluate(STAGES, runs[r], 0, totals);
    }
  }
}
