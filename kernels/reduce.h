// What the reductions share. Sums are formed in a fixed order, so results repeat bit for bit.

struct Partials {
  Sum of[PARTIALS];
};

inline Sum shuffle_sum(Sum value, uint mask) {
  Words stored = encode_sum(value);
  UNROLL for (int i = 0; i < SUM_WORDS; ++i)
    stored[i] = shuffle_xor(stored[i], mask);
  return decode_sum(stored);
}

// Adds up the partials of threads whose indices differ only in bits [first_bit, end_bit), and
// leaves the total with each of them. Every thread of the group must call it.
inline void combine(INOUT(Partials) partials, uint first_bit, uint end_bit) {
  uint bit = first_bit;
  for (; bit < min(end_bit, uint(SUBGROUP_BITS)); ++bit) {
    UNROLL for (int i = 0; i < PARTIALS; ++i) {
      partials.of[i] = op_add(partials.of[i], shuffle_sum(partials.of[i], 1u << bit));
    }
  }
  for (; bit < end_bit; ++bit) {
    UNROLL for (int i = 0; i < PARTIALS; ++i) {
      shared_sums[uint(i * THREADS) + thread_index()] = partials.of[i];
    }
    barrier();
    UNROLL for (int i = 0; i < PARTIALS; ++i) {
      Sum other = shared_sums[uint(i * THREADS) + (thread_index() ^ 1u << bit)];
      partials.of[i] = op_add(partials.of[i], other);
    }
    barrier();
  }
}

// The runs of one turn of a loop, `step` apart.
inline void load_trip(INOUT_ARRAY(Runs, runs, RUNS), Offsets base, uint first, uint step,
                      uint end) {
  UNROLL for (int r = 0; r < RUNS; ++r)
    runs[r] = load_runs(base, bounded_run(first + uint(r) * step, end));
  UNROLL for (int r = 0; r < RUNS; ++r)
    mend_runs(runs[r], base, bounded_run(first + uint(r) * step, end));
}

// Where a reduction is split across groups, the last operand holds a set of sums for each split.
inline Offsets split_offsets(Offsets offsets, uint split) {
  offsets.of[OPERANDS - 1] += split * args.split_bytes;
  return offsets;
}

inline Run load_row_element(const int operand, Offsets row) {
  Run run;
  set_element(run, SIZE[operand], 0,
              load(advance(args.address[operand], row.of[operand]), SIZE[operand]));
  return run;
}

inline void store_row_element(const int operand, Run run, Offsets row) {
  store(advance(args.address[operand], row.of[operand]), SIZE[operand],
        element(run, SIZE[operand], 0));
}

// Computes the outputs that have one element per row, and stores them.
inline void finish_row(Offsets row, Totals totals) {
  Runs runs;
#define LOAD_ELEMENT(operand) runs.of[operand] = load_row_element(operand, row);
  EACH_INPUT(LOAD_ELEMENT)
  evaluate(SUMS, runs, 0, totals);
#define STORE_ELEMENT(operand) \
  if (PER_ROW[operand]) store_row_element(operand, runs.of[operand], row);
  EACH_OUTPUT(STORE_ELEMENT)
}
