// Sums whose term joins two factors, one that varies with the result's row and one with its column,
// as in a matrix product. A group owns a tile of the result. It brings DEPTH terms' worth of both
// factors into shared memory at a turn, and its workers keep the tile's sums in registers.
//
//                     columns: the inner space
//                   ┌─────────────┐
//             depth │             │
//                   └─────────────┘
//   rows: the ┌───┐ ┌─────────────┐
//   outer     │   │ │    tile     │
//   space     └───┘ └─────────────┘
//
// args.dim[] has the dims of the columns, the rows, the depth and the batch. A split of the depth
// is the batch's slowest dim.
//
//   args.depth_count      the terms in a sum
//   args.terms_per_split  a multiple of DEPTH
//   args.batches          in one split
//   args.tiles            in one batch
//   args.side_by_side     the tiles in the line that neighbouring groups take
//   args.goes_down        not 0 if that line is a column of tiles

#include "kernels/families/elementwise.h"

#define COLUMN_DIM 0
#define COLUMN_RANK INNER_RANK
#define COLUMN_COUNT args.inner_count
#define ROW_DIM INNER_RANK
#define ROW_RANK OUTER_RANK
#define ROW_COUNT args.outer_count
#define DEPTH_DIM (INNER_RANK + OUTER_RANK)
#define BATCH_DIM (DEPTH_DIM + DEPTH_RANK)

// Shared memory, in vectors. A buffer has the rows' factor, and then the columns'. At the end the
// same memory takes the sums, a slice of the tile's rows at a time.
#define ROW_START 0
#define COLUMN_START ROW_VECTORS
#define BUFFER_VECTORS (ROW_VECTORS + COLUMN_VECTORS)
#define SUMS_PER_VECTOR (4 / SUM_WORDS)
#define SLICE_PITCH (COLUMN_SPAN / SUMS_PER_VECTOR + 1)

#define SIDE(name) ROW_##name
#define NAMED(name) name##_rows
#include "kernels/families/factor.h"
#undef SIDE
#undef NAMED
#define SIDE(name) COLUMN_##name
#define NAMED(name) name##_columns
#include "kernels/families/factor.h"

// Each defines Sums, SLICES, SLICE_ROWS, no_sums(), multiply(), put_slice() and row_in_tile().
#if MATRIX_DEPTH > 0
#include "glsl/matrices.glsl"
#else
#include "kernels/families/blocks.h"
#endif

// The sum that lies j beyond `first` in the slice, where `first` starts a run.
inline Tally sum_at(uint first, const int j) {
  const uint per_vector = uint(SUMS_PER_VECTOR);
  Words vector = shared_vectors[first / per_vector + uint(j) / per_vector];
  int place = (WIDTH < SUMS_PER_VECTOR ? int(first % per_vector) : 0) + j % SUMS_PER_VECTOR;
  Tally sum;
  UNROLL for (int i = 0; i < TALLY_WORDS; ++i) {
    sum.word[i] = WIDTH < SUMS_PER_VECTOR
                      ? word_in(shared_vectors[first / per_vector], place * SUM_WORDS + i)
                      : vector[j % SUMS_PER_VECTOR * SUM_WORDS + i];
  }
  return sum;
}

// The rest of the program. Going by way of shared memory lets it be compiled once, and lets
// neighbouring threads store neighbouring runs.
inline void finish_slice(Offsets batch, uint top, uint left, uint slice) {
  const uint lanes = uint(COLUMN_SPAN / WIDTH);
  uint column = thread_index() % lanes * uint(WIDTH);
  if (left + column >= COLUMN_COUNT) return;
  ROLLED for (uint r = thread_index() / lanes; r < uint(SLICE_ROWS); r += uint(THREADS) / lanes) {
    uint row = top + row_in_tile(slice, r);
    if (row >= ROW_COUNT) break;
    Offsets base = locate(batch, ROW_DIM, ROW_RANK, row);
    Runs runs = load_runs(base, left + column);
    UNROLL for (int j = 0; j < WIDTH; ++j) {
      Totals totals = no_totals();
      settle(0, sum_at(r * uint(SLICE_PITCH * SUMS_PER_VECTOR) + column, j), totals);
      evaluate(STAGES, runs, j, totals);
    }
    store_runs(runs, base, left + column);
  }
}

inline void run_group() {
  uint batch_index = quotient(group_index(), args.tiles);
  uint tile = group_index() - batch_index * args.tiles.size;
  uint slow = quotient(tile, args.side_by_side);
  uint fast = tile - slow * args.side_by_side.size;
  uint top = (args.goes_down != 0u ? fast : slow) * uint(ROW_SPAN);
  uint left = (args.goes_down != 0u ? slow : fast) * uint(COLUMN_SPAN);
  Offsets batch = locate(origin(), BATCH_DIM, BATCH_RANK, batch_index);
  uint begin = quotient(batch_index, args.batches) * args.terms_per_split;
  uint end = min(begin + args.terms_per_split, args.depth_count);

  Share_rows rows;
  Share_columns columns;
  aim_rows(rows, batch, top);
  aim_columns(columns, batch, left);
  Sums sums = no_sums();
  uint buffer_start = 0u;
  // Each turn's loads are in flight during the arithmetic on the turn before.
  ROLLED for (uint depth = begin;; depth += uint(DEPTH)) {
    if (depth < end) {
      fetch_rows(rows, depth);
      fetch_columns(columns, depth);
    }
    if (depth > begin) multiply(sums, buffer_start, end + uint(DEPTH) - depth);
    if (depth >= end) break;
    if (BUFFERS == 1) barrier();
    if (BUFFERS == 2) buffer_start = uint(BUFFER_VECTORS) - buffer_start;
    stash_rows(rows, buffer_start, depth);
    stash_columns(columns, buffer_start, depth);
    barrier();
  }

  ROLLED for (uint slice = 0u; slice < uint(SLICES); ++slice) {
    barrier();
    UNROLL for (int i = 0; i < SLICES; ++i) {
      if (uint(i) == slice) put_slice(sums, i);
    }
    barrier();
    finish_slice(batch, top, left, slice);
  }
}
