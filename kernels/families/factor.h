// How one factor of a contraction gets from memory to shared memory. It is included for each side,
// with SIDE() naming that side's constants and NAMED() its functions.
//
// A turn takes SPAN of the side's own indices by DEPTH terms. Its runs lie along the depth if
// BY_DEPTH, and otherwise along the side. LANES threads stand along them, and each has RUNS runs in
// each of LINES neighbouring lines:
//
//            along ──▶
//   across   0 1 2 3 0 1 2 3     4 lanes, 2 runs, 2 lines
//     │      0 1 2 3 0 1 2 3
//     ▼      4 5 6 7 4 5 6 7
//
// Shared memory has lines PITCH vectors apart. They run along the depth if KEPT_BY_DEPTH.

#define OWN_PLACES (SIDE(BY_DEPTH) != 0 ? SIDE(LINES) : SIDE(RUNS))

struct NAMED(Share) {
  Offsets own[OWN_PLACES];
  uint present[OWN_PLACES];  // the elements of a run along the side that exist
  Run run[SIDE(RUNS) * SIDE(LINES)];
};

// Where in the turn a thread's i-th run starts, along the depth or along the side.
inline uint NAMED(place)(const bool deep, const int i) {
  const uint lanes = uint(SIDE(LANES));
  if (deep == (SIDE(BY_DEPTH) != 0))
    return (thread_index() % lanes + uint(i) * lanes) * uint(SIDE(WIDTH));
  return thread_index() / lanes * uint(SIDE(LINES)) + uint(i);
}

// The same from `start` on. Beyond the last of `count` indices, the last run is loaded again.
inline uint NAMED(bounded)(const bool deep, const int i, uint start, uint count) {
  const uint width = deep == (SIDE(BY_DEPTH) != 0) ? uint(SIDE(WIDTH)) : 1u;
  return min(start + NAMED(place)(deep, i), (count - 1u) / width * width);
}

inline void NAMED(aim)(INOUT(NAMED(Share)) share, Offsets batch, uint corner) {
  UNROLL for (int i = 0; i < OWN_PLACES; ++i) {
    uint index = NAMED(bounded)(false, i, corner, SIDE(COUNT));
    share.own[i] = locate(batch, SIDE(DIM), SIDE(RANK), index);
    share.present[i] = min(uint(SIDE(WIDTH)), SIDE(COUNT) - index);
  }
}

inline Run NAMED(load)(const int operand, Offsets own, uint present, uint term) {
  Offsets offsets =
      LINEAR[operand] ? step_along(own, DEPTH_DIM, term) : locate(own, DEPTH_DIM, DEPTH_RANK, term);
  uint stride = args.dim[SIDE(BY_DEPTH) != 0 ? DEPTH_DIM : SIDE(DIM)].stride[operand];
  if (SIDE(BY_DEPTH) != 0) present = min(uint(SIDE(WIDTH)), args.depth_count - term);
  return load_piece(operand, SIDE(WIDTH), advance(args.address[operand], offsets.of[operand]),
                    stride, 0u, present);
}

inline void NAMED(fetch)(INOUT(NAMED(Share)) share, uint depth) {
  UNROLL for (int n = 0; n < SIDE(RUNS) * SIDE(LINES); ++n) {
    int own = SIDE(BY_DEPTH) != 0 ? n % SIDE(LINES) : n / SIDE(LINES);
    int deep = SIDE(BY_DEPTH) != 0 ? n / SIDE(LINES) : n % SIDE(LINES);
    uint term = NAMED(bounded)(true, deep, depth, args.depth_count);
    Runs runs;
#define LOAD_FACTOR(operand)                \
  if ((SIDE(OPERANDS) >> operand & 1) != 0) \
    runs.of[operand] = NAMED(load)(operand, share.own[own], share.present[own], term);
    EACH_INPUT(LOAD_FACTOR)
#undef LOAD_FACTOR
    Run run;
    UNROLL for (int j = 0; j < SIDE(WIDTH); ++j)
      set_element(run, SIDE(SIZE), j, NAMED(factor)(runs, j));
    share.run[n] = run;
  }
}

// Terms beyond the last are 0.
inline void NAMED(blank_tail)(INOUT(NAMED(Share)) share, uint left) {
  const int bytes = SIDE(SIZE) * SIDE(WIDTH);
  UNROLL for (int n = 0; n < SIDE(RUNS) * SIDE(LINES); ++n) {
    uint term = NAMED(place)(true, SIDE(BY_DEPTH) != 0 ? n / SIDE(LINES) : n % SIDE(LINES));
    int kept = max(int(left - term), 0) * (SIDE(BY_DEPTH) != 0 ? SIDE(SIZE) : bytes);
    UNROLL for (int i = 0; i < (bytes + 3) / 4; ++i)
      share.run[n].word[i] &= low_mask(uint(max(8 * kept - 32 * i, 0)));
  }
}

inline void NAMED(stash)(INOUT(NAMED(Share)) share, uint buffer_start, uint depth) {
  if (args.depth_count - depth < uint(DEPTH)) NAMED(blank_tail)(share, args.depth_count - depth);
  const bool by_depth = SIDE(BY_DEPTH) != 0;
  // A small tile has no lines for the last threads.
  const int lines = by_depth ? SIDE(SPAN) : DEPTH;
  if (THREADS / SIDE(LANES) * SIDE(LINES) > lines && NAMED(place)(!by_depth, 0) >= uint(lines))
    return;
  // A store takes `count` elements that are neighbours in shared memory: of a run, or else of the
  // thread's lines.
  const bool turns = SIDE(BY_DEPTH) != SIDE(KEPT_BY_DEPTH);
  const int count = turns ? min(SIDE(LINES), 16 / FACTOR_SIZE) : SIDE(WIDTH);
  const int words = count * FACTOR_SIZE / 4;
  UNROLL for (int n = 0; n < SIDE(RUNS) * SIDE(LINES) * SIDE(WIDTH); n += count) {
    int r = n / (SIDE(LINES) * SIDE(WIDTH));
    int line = turns ? n % SIDE(LINES) : n / SIDE(WIDTH) % SIDE(LINES);
    int j = turns ? n / SIDE(LINES) % SIDE(WIDTH) : 0;
    Run kept;
    UNROLL for (int i = 0; i < count; ++i) {
      Words fetched =
          element(share.run[r * SIDE(LINES) + line + (turns ? i : 0)], SIDE(SIZE), turns ? j : i);
      set_element(kept, FACTOR_SIZE, i, MATRIX_DEPTH > 0 ? fetched : NAMED(widened)(fetched));
    }
    uint along = NAMED(place)(by_depth, r) + uint(j);
    uint across = NAMED(place)(!by_depth, line);
    uint word = (turns ? across : along) * uint(FACTOR_SIZE) / 4u;
    uint at = buffer_start + uint(SIDE(START)) + (turns ? along : across) * uint(SIDE(PITCH));
    if (words == 4) {
      shared_vectors[at + word / 4u] =
          make_words(kept.word[0], kept.word[1], kept.word[2], kept.word[3]);
    } else {
      UNROLL for (int i = 0; i < words; ++i)
        word_in(shared_vectors[at + word / 4u], int(word % 4u) + i) = kept.word[i];
    }
  }
}

#undef OWN_PLACES
