// A contraction's arithmetic on cooperative matrices, with a subgroup for a worker. It keeps
// BLOCK_ROWS by BLOCK_COLUMNS sums, in matrices that lie among those of the other subgroups.
//
// SPV_KHR_cooperative_matrix is spelled by its numbers, because glslang 12 predates it. That
// version cannot name a type among a type's operands either, so csrc/vulkan/matrices.cpp puts one
// in place of each `component`.

#define WORKER_ROWS (ROW_SPAN / BLOCK_ROWS)
#define WORKER_COLUMNS (COLUMN_SPAN / BLOCK_COLUMNS)
#define SLICES (BLOCK_ROWS / MATRIX_ROWS)
#define SLICE_ROWS (WORKER_ROWS * MATRIX_ROWS)
#define ABREAST (BLOCK_COLUMNS / MATRIX_COLUMNS)

// Named, since these operands are ids and not literals.
const uint kGroupScope = 2u, kSubgroupScope = 3u, kUseA = 0u, kUseB = 1u, kUseSum = 2u;
const uint kRows = MATRIX_ROWS, kColumns = MATRIX_COLUMNS, kDepth = MATRIX_DEPTH;

// clang-format off
#if MATRIX_COMPONENT == BFLOAT16
#define REQUIREMENTS extensions = ["SPV_KHR_cooperative_matrix", "SPV_KHR_bfloat16"], capabilities = [6022, 5116, 5118]
#else
#define REQUIREMENTS extensions = ["SPV_KHR_cooperative_matrix"], capabilities = [6022, 9]
#endif
#define MATRIX(component, rows, columns, use) spirv_type(REQUIREMENTS, id = 4456, component, kSubgroupScope, rows, columns, use)
#define MatrixA MATRIX(MATRIX_COMPONENT, kRows, kDepth, kUseA)
#define MatrixB MATRIX(MATRIX_COMPONENT, kDepth, kColumns, kUseB)
#define MatrixSum MATRIX(FLOAT32, kRows, kColumns, kUseSum)

spirv_instruction(id = 80) MatrixSum filled(float value);
spirv_instruction(id = 4457) MatrixA load_a(spirv_by_reference uvec4 first, uint by_columns, uint pitch, spirv_literal int access, uint scope);
spirv_instruction(id = 4457) MatrixB load_b(spirv_by_reference uvec4 first, uint by_columns, uint pitch, spirv_literal int access, uint scope);
spirv_instruction(id = 4458) void store_sum(spirv_by_reference uvec4 first, MatrixSum sum, uint by_columns, uint pitch, spirv_literal int access, uint scope);
spirv_instruction(id = 4459) MatrixSum multiply_add(MatrixA a, MatrixB b, MatrixSum sum);
// clang-format on

// NonPrivatePointer, with MakePointerVisible or MakePointerAvailable.
#define READS_SHARED 0x30
#define WRITES_SHARED 0x28

struct Sums {
  MatrixSum of[SLICES * ABREAST];
};

uint matrix_row(const int i) {
  return (uint(i * WORKER_ROWS) + gl_SubgroupID / uint(WORKER_COLUMNS)) * kRows;
}

uint matrix_column(const int j) {
  return (uint(j * WORKER_COLUMNS) + gl_SubgroupID % uint(WORKER_COLUMNS)) * kColumns;
}

uint row_in_tile(uint slice, uint r) { return slice * uint(SLICE_ROWS) + r; }

Sums no_sums() {
  Sums sums;
  UNROLL for (int i = 0; i < SLICES * ABREAST; ++i)
    sums.of[i] = filled(0.0);
  return sums;
}

uint vector_of(const int kept_by_depth, const int pitch, uint own, uint term) {
  const uint per_vector = 16u / uint(FACTOR_SIZE);
  return kept_by_depth != 0 ? own * uint(pitch) + term / per_vector
                            : term * uint(pitch) + own / per_vector;
}

void multiply(inout Sums sums, uint buffer_start, uint terms) {
  UNROLL for (uint term = 0u; term < uint(DEPTH); term += kDepth) {
    MatrixB b[ABREAST];
    UNROLL for (int j = 0; j < ABREAST; ++j) {
      uint at = vector_of(COLUMN_KEPT_BY_DEPTH, COLUMN_PITCH, matrix_column(j), term);
      b[j] = load_b(shared_vectors[buffer_start + uint(COLUMN_START) + at],
                    uint(COLUMN_KEPT_BY_DEPTH), uint(COLUMN_PITCH), READS_SHARED, kGroupScope);
    }
    UNROLL for (int i = 0; i < SLICES; ++i) {
      uint at = vector_of(ROW_KEPT_BY_DEPTH, ROW_PITCH, matrix_row(i), term);
      MatrixA a = load_a(shared_vectors[buffer_start + uint(ROW_START) + at],
                         uint(1 - ROW_KEPT_BY_DEPTH), uint(ROW_PITCH), READS_SHARED, kGroupScope);
      UNROLL for (int j = 0; j < ABREAST; ++j)
        sums.of[i * ABREAST + j] = multiply_add(a, b[j], sums.of[i * ABREAST + j]);
    }
  }
}

void put_slice(inout Sums sums, const int slice) {
  UNROLL for (int j = 0; j < ABREAST; ++j) {
    uint at = matrix_row(0) * uint(SLICE_PITCH) + matrix_column(j) / uint(SUMS_PER_VECTOR);
    store_sum(shared_vectors[at], sums.of[slice * ABREAST + j], 0u, uint(SLICE_PITCH),
              WRITES_SHARED, kGroupScope);
  }
}
