// What the families share that have outputs with an element per inner index.

inline void evaluate_runs(INOUT(Runs) runs, Totals totals) {
  UNROLL for (int j = 0; j < WIDTH; ++j)
    evaluate(STAGES, runs, j, totals);
}

inline void finish_runs(Runs runs, Offsets base, uint index, Totals totals) {
  evaluate_runs(runs, totals);
  store_runs(runs, base, index);
}
