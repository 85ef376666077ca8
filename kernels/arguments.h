// What a launch passes to a kernel. csrc/engine/launch.cpp declares the fields as it packs them.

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

// Not a bare uint, since glslang 12 would give the block's layout to a local array of that length.
struct Constant {
  uint word;
};

// Kernels walk two index spaces, each flattened, fastest dim first. Runs lie along the inner one.
// Every kernel has address[], groups, inner_count, outer_count, row_length, constant[] and dim[].
// Its family's scheduler adds parameters of its own.
struct Arguments {
  ARGUMENT_FIELDS
};

#if SHARED_WORDS > 0
SHARED uint shared_words[SHARED_WORDS];
#endif
#if SHARED_VECTORS > 0
SHARED Words shared_vectors[SHARED_VECTORS];
#endif
