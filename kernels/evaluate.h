// Runs the program on a thread's runs.

// The program's sums, as far as they are known.
struct Totals {
  Sum of[SUMS > 0 ? SUMS : 1];
};

// Defines `Sum evaluate(stage, runs, j, totals)`, which computes element j of each output's run and
// returns the term of the sum numbered `stage`. Whatever a caller leaves unused is compiled away.
#include "generated/program.h"

// Computes the outputs that have an element per inner index, and stores them.
inline void finish_runs(Runs runs, Offsets base, uint index, Totals totals) {
  UNROLL for (int j = 0; j < WIDTH; ++j)
    evaluate(SUMS, runs, j, totals);
  store_runs(runs, base, index);
}

inline Totals no_totals() {
  Totals totals;
  UNROLL for (int sum = 0; sum < max(SUMS, 1); ++sum)
    totals.of[sum] = Sum(0);
  return totals;
}
