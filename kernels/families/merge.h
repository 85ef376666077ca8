// Merges sorted stretches of a row two by two. A group makes one segment of the result: it finds
// the parts of both stretches that belong there, and merges them in shared memory.
//
//   args.sorted  the length of a stretch

#include "kernels/families/pairs.h"

// Each turn of a search waits on memory, so it looks at this many places at once.
#define PROBES 16u

// Of the stretches [begin, middle) and [middle, end), where the first has got to once their merge
// has got to `done`. Only the first 2 * PROBES threads search, each half for its own `done`.
inline uint merge_path(Offsets row, uint begin, uint middle, uint end, uint done) {
  uint thread = thread_index();
  uint sum = done + middle;
  uint a = max(begin + end, sum) - end;
  uint above = min(done, middle);
  ROLLED for (uint span = args.sorted; span > 0u; span /= PROBES) {
    uint step = (above - a) / PROBES + 1u;
    uint probe = a + (thread % PROBES + 1u) * step - 1u;
    if (thread < 2u * PROBES) {
      bool taken = false;
      if (probe < above) {
        // The first stretch has the earlier places, so those need not be loaded.
        Pair first = pair_at(row, probe);
        Pair second = pair_at(row, sum - probe - 1u);
        first.place = 0u;
        second.place = 1u;
        taken = precedes(first, second);
      }
      shared_words[thread] = uint(taken);
    }
    barrier();
    if (thread < 2u * PROBES) {
      for (uint other = 0u; other < PROBES; ++other)
        a += step * shared_words[thread / PROBES * PROBES + other];
      above = min(above, a + step - 1u);
    }
    barrier();
  }
  return a;
}

inline void run_group() {
  Share share = share_of(args.first_group + group_index());
  Offsets row = locate_row(share.first_row);
  uint first = share.split * uint(SLOTS);
  uint count = min(uint(SLOTS), args.inner_count - first);
  uint begin = first & ~(2u * args.sorted - 1u);
  uint middle = min(begin + args.sorted, args.inner_count);
  uint end = min(middle + args.sorted, args.inner_count);

  uint found = merge_path(row, begin, middle, end, thread_index() < PROBES ? first : first + count);
  if (thread_index() < 2u * PROBES) shared_words[thread_index()] = found;
  barrier();
  uint a = shared_words[0];
  uint from_a = shared_words[PROBES] - a;
  uint b = first + middle - a;

  Pair pairs[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r) {
    uint slot = uint(r * THREADS) + thread_index();
    Pair pair = pair_at(row, slot < from_a ? a + slot : b + slot - from_a);
    pairs[r] = either(slot < count, pair, last_pair());
  }
  barrier();
  UNROLL for (int r = 0; r < RUNS; ++r)
    put_pair(uint(r * THREADS) + thread_index(), pairs[r]);
  barrier();
  merge_slots(0u, from_a, uint(SLOTS));
  ROLLED for (uint slot = thread_index(); slot < count; slot += uint(THREADS))
    finish_pair(row, first + slot, take_pair(slot));
}
