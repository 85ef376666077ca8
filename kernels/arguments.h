// What a launch passes to a kernel. csrc/engine/launch.cpp packs these words in this order.

// Divides numbers below 2^31 by `size` with a multiplication and a shift.
struct Divisor {
  uint size;
  uint multiplier;
  uint shift;
};

// A stride is in bytes, and modulo 2^32. It is what a step along this dim adds to the steps along
// the faster dims of its space, which are counted on without wrapping round.
struct Dim {
  Divisor extent;
  uint stride[OPERANDS];
};

// Kernels walk two index spaces, each flattened, fastest dim first. Runs lie along the inner one.
struct Arguments {
  Address address[OPERANDS];
  uint groups;
  uint inner_count;
  uint outer_count;
  uint row_length;   // where it is not the size of the first dim
  uint lane_bits;    // reductions: log2 of the threads that stand side by side
  uint team_bits;    // reductions: log2 of the threads that read one long plane
  uint chunk;        // reductions: how many reduced elements one group takes
  uint split_bytes;  // reductions: the size of one split's sums
  Divisor grid[2];   // groups along the grid's two fastest axes
  uint constant[CONSTANT_WORDS];
  Dim dim[INNER_RANK + OUTER_RANK];
};

#if TILE_WORDS > 0
SHARED uint tile[TILE_WORDS];
#endif
#if SHARED_SUMS > 0
SHARED Sum shared_sums[SHARED_SUMS];
#endif
