// How a thread reads and writes a run: WIDTH neighbours in the inner index space, kept as raw
// words. An `operand` parameter is always a compile-time constant, so each call folds to one access
// mode. EACH_INPUT and EACH_OUTPUT see to that where a loop would not: Mesa unrolls no loop that
// holds another whose length depends on it.

struct Run {
  uint word[RUN_WORDS];
};

struct Runs {
  Run of[OPERANDS];
};

struct Offsets {
  uint of[OPERANDS];
};

inline uint quotient(uint dividend, Divisor divisor) {
  return (multiply_high(dividend, divisor.multiplier) + dividend) >> divisor.shift;
}

inline Offsets origin() {
  Offsets offsets;
  UNROLL for (int operand = 0; operand < OPERANDS; ++operand)
    offsets.of[operand] = 0u;
  return offsets;
}

inline Offsets step_along(Offsets offsets, const int dim, uint steps) {
  UNROLL for (int operand = 0; operand < OPERANDS; ++operand) {
    offsets.of[operand] += steps * args.dim[dim].stride[operand];
  }
  return offsets;
}

inline Offsets locate(Offsets offsets, const int first_dim, const int rank, uint index) {
  UNROLL for (int dim = first_dim; dim < first_dim + rank; ++dim) {
    offsets = step_along(offsets, dim, index);
    index = quotient(index, args.dim[dim].extent);
  }
  return offsets;
}

inline Offsets locate_outer(uint index) { return locate(origin(), INNER_RANK, OUTER_RANK, index); }

// The address of an inner index. A linear operand needs no division to find it.
inline Address address_of(const int operand, Offsets base, uint index) {
  Offsets offsets =
      LINEAR[operand] ? step_along(base, 0, index) : locate(base, 0, INNER_RANK, index);
  return advance(args.address[operand], offsets.of[operand]);
}

inline Words element(Run run, const int size, const int j) {
  if (size == 1) return one_word(byte_of(run.word[j / 4], j % 4));
  if (size == 2) return one_word(run.word[j / 2] >> j % 2 * 16 & 0xffffu);
  Words stored = one_word(0u);
  UNROLL for (int i = 0; i < size / 4; ++i)
    stored[i] = run.word[j * size / 4 + i];
  return stored;
}

// A run's elements must be set in order.
inline void set_element(INOUT(Run) run, const int size, const int j, Words stored) {
  if (size == 1 && j % 4 != 0) {
    run.word[j / 4] = with_byte(run.word[j / 4], j % 4, stored.x);
  } else if (size == 2 && j % 2 != 0) {
    run.word[j / 2] |= stored.x << 16;
  } else {
    UNROLL for (int i = 0; i < (size + 3) / 4; ++i)
      run.word[j * size / 4 + i] = stored[i];
  }
}

// A position stands for its address, and has no memory to be read.
inline Words fetch(const int operand, Address at) {
  return POSITION[operand] ? words_of_address(at) : load(at, SIZE[operand]);
}

inline Address displaced(Words position, int steps, const int size) {
  return advance(address_from_words(position), uint(steps) * uint(size));
}

#if USES_INT64
inline Address displaced(Words position, int64_t steps, const int size) {
  return address_from_words(
      encode_int64(op_multiply_add(steps, to_int64(size), decode_int64(position))));
}
#endif

// Stores a Fault of csrc/engine/program.h unless the condition holds. An earlier one stays, since
// later ones may only follow from it.
inline Words checked(Words position, Words value, Words condition, Words detail, Words tag) {
  if (condition.x != 0u) return value;
  Address record = address_from_words(position);
  if (load(advance(record, 12u), 4).x == 0u)
    store(record, 16, make_words(value.x, value.y, detail.x, tag.x));
  return one_word(0u);
}

// Takes values, where `?:` on an array's elements would become an index into it.
inline uint choose(bool first, uint a, uint b) { return first ? a : b; }

// Bytes [first, end) of a run of 4, 8 or 16 bytes at any alignment, from two aligned loads. `at` is
// the address of byte `first`. Each load holds a wanted byte, so neither leaves the tensor's pages.
inline Run load_shifted(Address at, const int bytes, uint first, uint end) {
  const int words = bytes / 4;
  Words low = load(align_down(at, bytes), bytes);
  Words high = load(align_down(advance(at, end - first - 1u), bytes), bytes);
  uint window[8];
  UNROLL for (int i = 0; i < words; ++i) {
    window[i] = low[i];
    window[words + i] = high[i];
  }
  // Registers cannot be indexed, so slide the window by selects, one bit of the shift at a time.
  uint shift = low_bits(at) - first;
  UNROLL for (int slide = 2; slide >= 1; --slide) {
    UNROLL for (int i = 0; i < words + slide; ++i) {
      if (slide < words)
        window[i] = choose((shift & uint(4 * slide)) != 0u, window[i + slide], window[i]);
    }
  }
  Run run;
  UNROLL for (int i = 0; i < words; ++i) {
    run.word[i] = funnel_right(window[i], window[i + 1], (shift & 3u) * 8u);
  }
  return run;
}

// Elements [first, end) of a run of `width`, which lie `stride` bytes apart from `at` on.
// The other elements hold no meaning.
inline Run load_piece(const int operand, const int width, Address at, uint stride, uint first,
                      uint end) {
  const int size = SIZE[operand];
  const int bytes = size * width;
  if (ACCESS[operand] == SHIFTED)
    return load_shifted(at, bytes, first * uint(size), end * uint(size));
  Run run;
  if (ACCESS[operand] == VECTOR && POSITION[operand]) {
    // Spelled so that a compiler sees which bits the run's indices share.
    UNROLL for (int j = 0; j < width; ++j) {
      Words index = words_of_address(at);
      index.x = (index.x & ~uint(width - 1)) | uint(j);
      set_element(run, size, j, index);
    }
    return run;
  }
  if (ACCESS[operand] == VECTOR) {
    if (SKEWED) at = align_down(at, bytes);
    UNROLL for (int start = 0; start < bytes; start += 16) {
      uint offset = start == 0 || end * uint(size) > uint(start) ? uint(start) : 0u;
      Words stored = load(advance(at, offset), min(bytes, 16));
      UNROLL for (int i = 0; i < (min(bytes, 16) + 3) / 4; ++i)
        run.word[start / 4 + i] = stored[i];
    }
    return run;
  }
  UNROLL for (int j = 0; j < width; ++j) {
    uint steps = ACCESS[operand] == UNIFORM ? 0u : min(max(uint(j), first), end - 1u) - first;
    set_element(run, size, j, fetch(operand, advance(at, steps * stride)));
  }
  return run;
}

// The elements of a run that a load fetches: [first, end). Element `first` lies `steps` along the
// fastest dim from the run's index.
struct Piece {
  uint steps;
  uint first;
  uint end;
  uint present;  // a bit for each element that exists; a SKEWED row may end in a run with none
};

// Runs go on from one row into the next, and only the last of all is cut short. But PADDED rows are
// counted as whole runs, and a SKEWED one starts as far into its first as aligns the runs in LEAD.
inline Piece piece_at(Offsets base, uint index) {
  const uint width = uint(WIDTH);
  if (!PADDED) {
    uint end = RAGGED ? min(width, args.inner_count - index) : width;
    Piece piece = {0u, 0u, end, (1u << end) - 1u};
    return piece;
  }
  Divisor row = args.dim[0].extent;
  uint column = INNER_RANK == 1 ? index : index - quotient(index, row) * row.size;
  Address lead = address_of(LEAD, base, INNER_RANK == 1 ? 0u : index);
  uint skew = SKEWED ? low_bits(lead) / uint(SIZE[LEAD]) % width : 0u;
  uint start = SKEWED ? min(max(column, skew) - skew, args.row_length - 1u) : column;
  uint first = SKEWED ? (start + skew) % width : 0u;
  uint before = uint(max(int(skew - column), 0));
  uint within = uint(min(max(int(args.row_length + skew - column), 0), WIDTH));
  Piece piece = {start - column, first, min(width, args.row_length - start + first),
                 (1u << within) - (1u << before)};
  return piece;
}

inline bool has_element(Piece piece, const int j) { return (piece.present >> j & 1u) != 0u; }

// How many elements of a RAGGED run come before the fastest dim wraps round.
inline uint left_in_row(uint index) {
  Divisor row = args.dim[0].extent;
  return min(uint(WIDTH), (quotient(index, row) + 1u) * row.size - index);
}

// Whether a run may hold elements of the operand that are not evenly spaced.
inline bool wraps(const int operand) { return RAGGED && !LINEAR[operand]; }

// Threads past the end load the last run again: a branch here would keep a thread's loads from
// being in flight together.
inline uint bounded_run(uint index, uint end) {
  return min(index, (end - 1u) / uint(WIDTH) * uint(WIDTH));
}

inline Run load_run(const int operand, Offsets base, uint index) {
  Piece piece = piece_at(base, index);
  if (ACCESS[operand] != SCATTERED) {
    Address at = address_of(operand, step_along(base, 0, piece.steps), index);
    return load_piece(operand, WIDTH, at, args.dim[0].stride[operand], piece.first,
                      wraps(operand) ? left_in_row(index) : piece.end);
  }
  Run run;
  UNROLL for (int j = 0; j < WIDTH; ++j) {
    Address at = address_of(operand, base, index + min(uint(j), piece.end - 1u));
    set_element(run, SIZE[operand], j, fetch(operand, at));
  }
  return run;
}

inline Runs load_runs(Offsets base, uint index) {
  Runs runs;
#define LOAD(operand) \
  if (!STAGED[operand]) runs.of[operand] = load_run(operand, base, index);
  EACH_INPUT(LOAD)
  return runs;
}

// The first `bytes` bytes of `front`, and the rest of `back`.
inline Run splice(Run front, Run back, const int words, uint bytes) {
  UNROLL for (int i = 0; i < words; ++i) {
    uint mask = low_mask(uint(max(8 * int(bytes) - 32 * i, 0)));
    front.word[i] = (front.word[i] & mask) | (back.word[i] & ~mask);
  }
  return front;
}

inline Run mend_run(const int operand, Run front, Offsets base, uint index, uint split) {
  if (!wraps(operand) || ACCESS[operand] == SCATTERED) return front;
  Run back = load_piece(operand, WIDTH, address_of(operand, base, index + split),
                        args.dim[0].stride[operand], split, uint(WIDTH));
  return splice(front, back, (SIZE[operand] * WIDTH + 3) / 4, split * uint(SIZE[operand]));
}

// Completes runs that reach into the next row. Call it once all of the thread's loads are issued.
inline void mend_runs(INOUT(Runs) runs, Offsets base, uint index) {
  uint split = left_in_row(index);
  if (!RAGGED || INNER_RANK == 1 || split == uint(WIDTH) || index + split == args.inner_count)
    return;
#define MEND(operand) runs.of[operand] = mend_run(operand, runs.of[operand], base, index, split);
  EACH_INPUT(MEND)
}

inline void store_run(const int operand, Run run, Offsets base, uint index) {
  const int size = SIZE[operand];
  const int bytes = size * WIDTH;
  Piece piece = piece_at(base, index);
  Address at = address_of(operand, step_along(base, 0, piece.steps), index);
  if (ACCESS[operand] == VECTOR && SKEWED) at = align_down(at, bytes);
  if (ACCESS[operand] == VECTOR && piece.present == (1u << WIDTH) - 1u) {
    UNROLL for (int start = 0; start < bytes; start += 16) {
      Words stored = one_word(0u);
      UNROLL for (int i = 0; i < (min(bytes, 16) + 3) / 4; ++i)
        stored[i] = run.word[start / 4 + i];
      store(advance(at, uint(start)), min(bytes, 16), stored);
    }
    return;
  }
  UNROLL for (int j = 0; j < WIDTH; ++j) {
    if (!has_element(piece, j)) continue;
    uint offset = ACCESS[operand] == VECTOR ? uint(j * size)
                                            : (uint(j) - piece.first) * args.dim[0].stride[operand];
    store(advance(at, offset), size, element(run, size, j));
  }
}

inline void store_runs(Runs runs, Offsets base, uint index) {
#define STORE(operand) \
  if (!PER_ROW[operand]) store_run(operand, runs.of[operand], base, index);
  EACH_OUTPUT(STORE)
}
