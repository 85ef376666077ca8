// The kernel proper, which cuda/kernel.cuh and glsl/kernel.glsl wrap.

#include "kernels/access.h"

// What the reductions of one stage have made of some terms.
struct Tally {
  uint word[TALLY_WORDS];
};

// A row's totals and all that follows from them alone, for the stages that are over.
struct Totals {
  Words value[SETTLED];
};

inline Tally blank_tally() {
  Tally tally;
  UNROLL for (int i = 0; i < TALLY_WORDS; ++i)
    tally.word[i] = 0u;
  return tally;
}

inline Totals no_totals() {
  Totals totals;
  UNROLL for (int i = 0; i < SETTLED; ++i)
    totals.value[i] = one_word(0u);
  return totals;
}

inline Words part_of(Tally tally, const int first_word, const int words) {
  Words stored = one_word(0u);
  UNROLL for (int i = 0; i < words; ++i)
    stored[i] = tally.word[first_word + i];
  return stored;
}

inline void set_part(INOUT(Tally) tally, const int first_word, const int words, Words stored) {
  UNROLL for (int i = 0; i < words; ++i)
    tally.word[first_word + i] = stored[i];
}

#if defined(USES_moments) || defined(USES_exponentials)
#define Number float
#include "kernels/reducers.h"
#undef Number
#if USES_FLOAT64
#define Number double
#include "kernels/reducers.h"
#undef Number
#endif
#endif

// Defines these four, and then includes the family, which defines run_group().
//
//   Tally identity(stage)
//   Tally merge(stage, a, b)
//   void settle(stage, total, totals)
//   Tally evaluate(stage, runs, j, totals)
//
// evaluate() computes element j of each output's run, and returns that element's term of the stage.
// Whatever a caller leaves unused is compiled away. A contraction's evaluate() has only what
// follows its sum, and these have the rest, with `rows` or `columns` for the side:
//
//   Words factor_<side>(runs, j)
//   Words widened_<side>(factor)
//   Tally accumulate(sum, row_factor, column_factor)
#include "generated/program.h"
