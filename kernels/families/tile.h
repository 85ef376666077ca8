// Elementwise programs with an input whose fastest dim is not the output's. x is the inner index
// space and y the first outer dim. Transposed inputs are read along y into shared memory, and
// taken from there along x.

#include "kernels/families/elementwise.h"

// The shared memory that an operand takes.
inline int tile_words(const int operand) {
  return STAGED[operand] ? TILE_WIDTH * TILE_HEIGHT * SIZE[operand] / 4 + TILE_WIDTH / WIDTH * 4
                         : 0;
}

// Each run's worth of columns starts four banks on, so that a warp's reads do not collide.
inline uint tile_word(const int operand, uint x, uint y) {
  const uint size = uint(SIZE[operand]);
  int start = 0;
#define SKIP(earlier) start += earlier < operand ? tile_words(earlier) : 0;
  EACH_INPUT(SKIP)
  return uint(start) + x * (uint(TILE_HEIGHT) * size / 4u) + x / uint(WIDTH) * 4u + y * size / 4u;
}

// Copies `operand`'s part of the tile to shared memory, 16 bytes at a time.
inline void put_tile(const int operand, Offsets corner, uint left, uint height) {
  const int width = 16 / SIZE[operand];
  const int per_column = TILE_HEIGHT / width;
  const int pieces = TILE_WIDTH * per_column;
  UNROLL for (int first = 0; first < pieces; first += THREADS) {
    uint piece = uint(first) + thread_index();
    uint x = piece / uint(per_column);
    uint y = piece % uint(per_column) * uint(width);
    uint inside = min(y, (height - 1u) / uint(width) * uint(width));
    Address at = address_of(operand, step_along(corner, INNER_RANK, inside),
                            min(left + x, args.inner_count - 1u));
    Run run = load_piece(operand, width, at, args.dim[INNER_RANK].stride[operand], 0u,
                         min(uint(width), height - inside));
    if (pieces >= THREADS || piece < uint(pieces)) {
      UNROLL for (int i = 0; i < 4; ++i)
        shared_words[tile_word(operand, x, y) + uint(i)] = run.word[i];
    }
  }
}

// The run at `x` in row `y` + `r`, where `y` is a multiple of RUNS.
inline Run take_run(const int operand, uint x, uint y, const int r) {
  const int size = SIZE[operand];
  uint byte = uint(r * size) + (RUNS * size % 4 == 0 ? 0u : y * uint(size) % 4u);
  Run run;
  UNROLL for (int j = 0; j < WIDTH; ++j) {
    uint word = tile_word(operand, x + uint(j), y) + byte / 4u;
    Words stored = one_word(0u);
    UNROLL for (int i = 0; i < (size + 3) / 4; ++i)
      stored[i] = shared_words[word + uint(i)];
    if (size == 1) stored.x = byte_of(stored.x, int(byte % 4u));
    if (size == 2) stored.x = stored.x >> byte % 4u * 8u & 0xffffu;
    set_element(run, size, j, stored);
  }
  return run;
}

inline void run_group() {
  uint strip = quotient(group_index(), args.tiles_across);
  uint plane = quotient(strip, args.tiles_down);
  uint left = (group_index() - strip * args.tiles_across.size) * uint(TILE_WIDTH);
  uint top = (strip - plane * args.tiles_down.size) * uint(TILE_HEIGHT);
  uint plane_height = args.dim[INNER_RANK].extent.size;
  uint height = plane_height - top;  // may exceed the tile's
  Offsets corner = locate_outer(plane * plane_height + top);

  // A thread's runs are neighbours in y, so one word of the tile serves several of them.
  const uint lanes = uint(TILE_WIDTH / WIDTH);
  uint x = thread_index() % lanes * uint(WIDTH);
  uint y = thread_index() / lanes * uint(RUNS);
  Offsets column = locate(corner, 0, INNER_RANK, bounded_run(left + x, args.inner_count));
  Runs runs[RUNS];
  UNROLL for (int r = 0; r < RUNS; ++r) {
    runs[r] = load_runs(step_along(column, INNER_RANK, min(y + uint(r), height - 1u)), 0u);
  }
#define PUT(operand) \
  if (STAGED[operand]) put_tile(operand, corner, left, height);
  EACH_INPUT(PUT)
  barrier();
  UNROLL for (int r = 0; r < RUNS; ++r) {
#define TAKE(operand) \
  if (STAGED[operand]) runs[r].of[operand] = take_run(operand, x, y, r);
    EACH_INPUT(TAKE)
  }
  if (left + x >= args.inner_count) return;
  UNROLL for (int r = 0; r < RUNS; ++r) {
    if (y + uint(r) >= height) return;
    finish_runs(runs[r], step_along(column, INNER_RANK, y + uint(r)), 0u, no_totals());
  }
}
