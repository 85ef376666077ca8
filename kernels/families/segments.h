// What scans and sorts share. A group has THREADS * RUNS slots in shared memory, which hold a
// segment of each of some rows. Memory is read and written with neighbouring threads at
// neighbouring addresses. In between, a thread works on RUNS neighbouring slots, which are all of
// one row.
//
//   slots    | row 0: a b c d e f g h | row 1: a b c d e f g h |      with 4 threads and RUNS = 4
//   worked by         0 0 0 0 1 1 1 1          2 2 2 2 3 3 3 3
//   moved by          0 1 2 3 0 1 2 3          0 1 2 3 0 1 2 3        if lane_bits is 0
//   or by             0 2 0 2 0 2 0 2          1 3 1 3 1 3 1 3        if it is 1
//
//   args.segment_bits      log2 of a segment's length
//   args.lane_bits         log2 of the rows that lie side by side in memory: one, or all of a
//   group's args.groups_per_split  the groups that cover one stretch of every row

#define SLOTS (THREADS * RUNS)

// A group's part of the program.
struct Share {
  uint first_row;
  uint split;
};

inline Share share_of(uint group) {
  uint split = quotient(group, args.groups_per_split);
  Share share = {(group - split * args.groups_per_split.size) * (uint(SLOTS) >> args.segment_bits),
                 split};
  return share;
}

// An element that a thread moves between memory and a slot.
struct Spot {
  uint row;
  uint along;  // from the start of the segment
  uint slot;
};

inline Spot spot_of(Share share, int r) {
  uint turn = uint(r * THREADS) + thread_index();
  uint along = turn >> args.lane_bits & (1u << args.segment_bits) - 1u;
  uint row = (turn >> args.lane_bits + args.segment_bits) + (turn & (1u << args.lane_bits) - 1u);
  Spot spot = {share.first_row + row, along, (row << args.segment_bits) + along};
  return spot;
}

// Where a slot lies, so that 32 of them a power of two apart are in 32 banks.
inline uint banked(uint slot) { return slot ^ (slot >> 5 ^ slot >> 10) & 31u; }

inline Offsets locate_row(uint row) { return locate_outer(min(row, args.outer_count - 1u)); }

// Past the end it is the last one again: a branch would keep loads from being in flight together.
inline Tally term_at(Offsets row, uint index) {
  Runs runs = load_runs(row, min(index, args.inner_count - 1u));
  return evaluate(0, runs, 0, no_totals());
}

// Runs the rest of the program at one index, where the scan or the sort came to `total`.
inline void finish_at(Offsets row, uint index, Tally total) {
  Runs runs = load_runs(row, index);
  Totals totals = no_totals();
  settle(0, total, totals);
  evaluate(STAGES, runs, 0, totals);
#define STORE_IF_DUE(operand)                              \
  if (!PER_ROW[operand] || index == args.inner_count - 1u) \
    store_run(operand, runs.of[operand], row, index);
  EACH_OUTPUT(STORE_IF_DUE)
}
