// A contraction's arithmetic, with a thread for a worker. It keeps BLOCK_ROWS by BLOCK_COLUMNS
// sums. They lie in squares of one vector's worth, among those of the other threads, so that a warp
// reads neighbouring vectors of each factor.

#define THREAD_ROWS (ROW_SPAN / BLOCK_ROWS)
#define THREAD_COLUMNS (COLUMN_SPAN / BLOCK_COLUMNS)
#define SLICES BLOCK_ROWS
#define SLICE_ROWS THREAD_ROWS

// So many threads read one line of shared memory's banks.
#define THREADS_ABREAST (THREAD_COLUMNS < 8 ? THREAD_COLUMNS : 8)

struct Sums {
  Tally of[BLOCK_ROWS * BLOCK_COLUMNS];
};

inline uint thread_row() { return thread_index() / uint(THREADS_ABREAST) % uint(THREAD_ROWS); }

inline uint thread_column() {
  const uint abreast = uint(THREADS_ABREAST);
  return thread_index() % abreast + thread_index() / (abreast * uint(THREAD_ROWS)) * abreast;
}

inline uint row_in_tile(uint slice, uint r) {
  const uint square = uint(SUMS_PER_VECTOR);
  return (slice / square * uint(THREAD_ROWS) + r) * square + slice % square;
}

inline Sums no_sums() {
  Sums sums;
  UNROLL for (int i = 0; i < BLOCK_ROWS; ++i) {
    UNROLL for (int j = 0; j < BLOCK_COLUMNS; ++j)
      sums.of[i * BLOCK_COLUMNS + j] = blank_tally();
  }
  return sums;
}

inline Words factor_in(Words vector, const int place) {
  return make_words(vector[place * SUM_WORDS], vector[place * SUM_WORDS + SUM_WORDS - 1], 0u, 0u);
}

// Of the terms in the buffer, only the first `terms` exist. The others' factors are 0.
inline void multiply(INOUT(Sums) sums, uint buffer_start, uint terms) {
  const int square = SUMS_PER_VECTOR;
  // Signed, so that a compiler may fold the constants that are added into its instructions.
  int row_start = int(buffer_start + thread_row()) + ROW_START;
  int column_start = int(buffer_start + thread_column()) + COLUMN_START;
#if UNROLLS_DEPTH
  UNROLL
#else
  ROLLED
#endif
  for (int term = 0; term < DEPTH; ++term) {
    if (IS_PRODUCT == 0 && uint(term) >= terms) continue;
    Words a[BLOCK_ROWS / SUMS_PER_VECTOR];
    Words b[BLOCK_COLUMNS / SUMS_PER_VECTOR];
    UNROLL for (int i = 0; i < BLOCK_ROWS / square; ++i)
      a[i] = shared_vectors[row_start + term * ROW_PITCH + i * THREAD_ROWS];
    UNROLL for (int j = 0; j < BLOCK_COLUMNS / square; ++j)
      b[j] = shared_vectors[column_start + term * COLUMN_PITCH + j * THREAD_COLUMNS];
    UNROLL for (int i = 0; i < BLOCK_ROWS; ++i) {
      UNROLL for (int j = 0; j < BLOCK_COLUMNS; ++j) {
        sums.of[i * BLOCK_COLUMNS + j] =
            accumulate(sums.of[i * BLOCK_COLUMNS + j], factor_in(a[i / square], i % square),
                       factor_in(b[j / square], j % square));
      }
    }
  }
}

inline void put_slice(INOUT(Sums) sums, const int slice) {
  UNROLL for (int j = 0; j < BLOCK_COLUMNS / SUMS_PER_VECTOR; ++j) {
    Words vector;
    UNROLL for (int i = 0; i < 4; ++i) {
      vector[i] = sums.of[slice * BLOCK_COLUMNS + j * SUMS_PER_VECTOR + i / SUM_WORDS]
                      .word[i % SUM_WORDS % TALLY_WORDS];
    }
    shared_vectors[thread_row() * uint(SLICE_PITCH) + uint(j * THREAD_COLUMNS) + thread_column()] =
        vector;
  }
}
