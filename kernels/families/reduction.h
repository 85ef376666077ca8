// What the reductions share. Tallies are merged in a fixed order, so results repeat bit for bit.
//
//   args.lane_bits         log2 of the threads that stand side by side
//   args.groups_per_split  where a row may be split: the groups that cover all rows once,
//   args.terms_per_split   how much of a row each takes,
//   args.split_bytes       and how far apart their sets of outputs lie

#include "kernels/families/elementwise.h"

struct Tallies {
  Tally of[TALLIES];
};

inline Tally either(bool first, Tally a, Tally b) {
  UNROLL for (int i = 0; i < TALLY_WORDS; ++i)
    a.word[i] = choose(first, a.word[i], b.word[i]);
  return a;
}

// A tally's words lie apart in shared memory, so that neighbouring slots are in neighbouring banks.
inline void put_tally(const int stage, uint slot, Tally tally) {
  UNROLL for (int i = 0; i < TALLY_WORDS; ++i) {
    if (i < STAGE_WORDS[stage])
      shared_words[uint(i * (SHARED_WORDS / TALLY_WORDS)) + slot] = tally.word[i];
  }
}

inline Tally take_tally(const int stage, uint slot) {
  Tally tally = blank_tally();
  UNROLL for (int i = 0; i < TALLY_WORDS; ++i) {
    if (i < STAGE_WORDS[stage])
      tally.word[i] = shared_words[uint(i * (SHARED_WORDS / TALLY_WORDS)) + slot];
  }
  return tally;
}

inline Tally shuffle_tally(const int stage, Tally tally, uint mask) {
  UNROLL for (int i = 0; i < TALLY_WORDS; ++i) {
    if (i < STAGE_WORDS[stage]) tally.word[i] = shuffle_xor(tally.word[i], mask);
  }
  return tally;
}

// Where both of a pair go on to use the total, they must merge in one order to get the same bits.
inline Tally merge_pair(const int stage, Tally own, Tally other, uint bit) {
  bool in_order = STAGE_WORDS[stage] == 1 || (thread_index() >> bit & 1u) == 0u;
  return merge(stage, either(in_order, own, other), either(in_order, other, own));
}

// Merges the tallies of threads whose indices differ only in bits [first_bit, end_bit), and leaves
// the total with each of them. Every thread of the group must call it.
inline void combine(const int stage, INOUT(Tallies) tallies, uint first_bit, uint end_bit) {
  uint bit = first_bit;
  ROLLED for (; bit < min(end_bit, uint(SUBGROUP_BITS)); ++bit) {
    UNROLL for (int i = 0; i < TALLIES; ++i) {
      Tally other = shuffle_tally(stage, tallies.of[i], 1u << bit);
      tallies.of[i] = merge_pair(stage, tallies.of[i], other, bit);
    }
  }
  ROLLED for (; bit < end_bit; ++bit) {
    UNROLL for (int i = 0; i < TALLIES; ++i)
      put_tally(stage, uint(i * THREADS) + thread_index(), tallies.of[i]);
    barrier();
    UNROLL for (int i = 0; i < TALLIES; ++i) {
      Tally other = take_tally(stage, uint(i * THREADS) + (thread_index() ^ 1u << bit));
      tallies.of[i] = merge_pair(stage, tallies.of[i], other, bit);
    }
    barrier();
  }
}

// The runs of one turn of a loop, `step` apart.
inline void load_turn(INOUT_ARRAY(Runs, runs, RUNS), Offsets base, uint first, uint step,
                      uint end) {
  UNROLL for (int r = 0; r < RUNS; ++r)
    runs[r] = load_runs(base, bounded_run(first + uint(r) * step, end));
  UNROLL for (int r = 0; r < RUNS; ++r)
    mend_runs(runs[r], base, bounded_run(first + uint(r) * step, end));
}

// Where rows are split across groups, the outputs have a set for each split.
inline Offsets in_set(Offsets offsets, uint bytes) {
#define ADVANCE(operand) offsets.of[operand] += bytes;
  EACH_OUTPUT(ADVANCE)
  return offsets;
}

inline Run load_row_element(const int operand, Offsets row) {
  Run run;
  set_element(run, SIZE[operand], 0,
              fetch(operand, advance(args.address[operand], row.of[operand])));
  return run;
}

inline void store_row_element(const int operand, Run run, Offsets row) {
  store(advance(args.address[operand], row.of[operand]), SIZE[operand],
        element(run, SIZE[operand], 0));
}

inline Runs load_row_elements(Offsets row) {
  Runs runs;
#define LOAD_ELEMENT(operand) runs.of[operand] = load_row_element(operand, row);
  EACH_INPUT(LOAD_ELEMENT)
  return runs;
}

// Computes the outputs that have one element per row, and stores them.
inline void finish_row(Offsets row, Totals totals) {
  Runs runs = load_row_elements(row);
  evaluate(STAGES, runs, 0, totals);
#define STORE_ELEMENT(operand) \
  if (PER_ROW[operand]) store_row_element(operand, runs.of[operand], row);
  EACH_OUTPUT(STORE_ELEMENT)
}
