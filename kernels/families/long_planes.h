// Reductions across a slower dim where the outputs are too few to fill runs, as in [pixels, 3]. The
// inner space is a plane, which a team of 2^args.team_bits threads reads as one long row. args.step
// is a multiple of the plane's outputs, so that each element of a thread's runs always counts
// towards the same one.

#include "kernels/families/planes.h"

inline void run_group() {
  uint split = quotient(group_index(), args.groups_per_split);
  uint teams = uint(THREADS) >> args.team_bits;
  uint first_plane = (group_index() - split * args.groups_per_split.size) * teams;
  uint period = args.period.size;
  uint first_output = (first_plane + (thread_index() >> args.team_bits)) * period;
  Offsets plane = locate_outer(min(first_output, args.outer_count - period));
  uint place = (thread_index() & (1u << args.team_bits) - 1u) * uint(WIDTH);
  uint step = args.step;
  uint begin = split * args.terms_per_split + place;
  uint end = place < step ? min((split + 1u) * args.terms_per_split, args.inner_count) : 0u;

  Tally tallies[WIDTH];
  UNROLL for (int j = 0; j < WIDTH; ++j)
    tallies[j] = identity(0);
  ROLLED for (uint first = begin; first < end; first += step * uint(RUNS)) {
    Runs runs[RUNS];
    load_turn(runs, plane, first, step, end);
    UNROLL for (int r = 0; r < RUNS; ++r) {
      int left = int(end - first - uint(r) * step);
      UNROLL for (int j = 0; j < WIDTH; ++j) {
        Tally merged = merge(0, tallies[j], evaluate(0, runs[r], j, no_totals()));
        tallies[j] = either(j < left, merged, tallies[j]);
      }
    }
  }
  UNROLL for (int j = 0; j < WIDTH; ++j)
    put_tally(0, term_slot(thread_index() * uint(WIDTH) + uint(j)), tallies[j]);
  finish_planes(first_plane, teams, split * args.split_bytes, 0u, uint(WIDTH) << args.team_bits,
                step);
}
