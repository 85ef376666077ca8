// Sums across a slower dim where the outputs are too few to fill runs, as in [pixels, 3]. The inner
// space is a plane, which a team of threads reads as one long row. It steps by a multiple of the
// plane's outputs, so that each element of a thread's runs always counts towards the same one.

#include "kernels/reduce_planes.h"

inline void run_group() {
  uint split = quotient(group_index(), args.grid[0]);
  uint teams = uint(THREADS) >> args.team_bits;
  uint first_plane = (group_index() - split * args.grid[0].size) * teams;
  uint period = args.grid[1].size;
  uint first_output = (first_plane + (thread_index() >> args.team_bits)) * period;
  Offsets plane = locate_outer(min(first_output, args.outer_count - period));
  uint place = (thread_index() & (1u << args.team_bits) - 1u) * uint(WIDTH);
  uint step = args.row_length;
  uint end = place < step ? min((split + 1u) * args.chunk, args.inner_count) : 0u;

  Sum sums[WIDTH];
  UNROLL for (int j = 0; j < WIDTH; ++j)
    sums[j] = Sum(0);
  ROLLED for (uint first = split * args.chunk + place; first < end; first += step * uint(RUNS)) {
    Runs runs[RUNS];
    load_trip(runs, plane, first, step, end);
    UNROLL for (int r = 0; r < RUNS; ++r) {
      int left = int(end - first - uint(r) * step);
      UNROLL for (int j = 0; j < WIDTH; ++j) {
        Sum sum = op_add(sums[j], evaluate(0, runs[r], j, no_totals()));
        sums[j] = j < left ? sum : sums[j];
      }
    }
  }
  UNROLL for (int j = 0; j < WIDTH; ++j)
    shared_sums[term_slot(thread_index() * uint(WIDTH) + uint(j))] = sums[j];
  add_up_planes(first_plane, teams, split, 0u, uint(WIDTH) << args.team_bits, step);
}
