#pragma once

#include <limits>
#include <optional>
#include <string_view>

#include "engine/space.h"

namespace tk {

/// The product that a subgroup can form at once, with float32 sums.
struct MatrixShape {
  int rows = 0;
  int columns = 0;
  int depth = 0;
};

/// What a planner needs to know of a device.
struct Limits {
  int threads = 256;              ///< Per group; a power of two.
  int subgroup = 1;               ///< Threads that can shuffle with each other; a power of two.
  int shared_bytes = 16384;       ///< Per group.
  int compute_units = 1;          ///< Multiprocessors, or their equivalent.
  int max_turns = 256;            ///< Turns of a reduction's loop. Also bounds its rounding error.
  int64_t max_offset = 1L << 31;  ///< Kernels index with 32 bits; larger programs are cut up.
  /// What one launch may take, by work_of(), on a device that is reset if a job runs for long.
  int64_t max_work = std::numeric_limits<int64_t>::max();
  bool unrolls = true;  ///< Whether long unrolled loops repay the time that they take to compile.
  std::optional<MatrixShape> float16_matrix;
  std::optional<MatrixShape> bfloat16_matrix;
};

/// How a run of an operand lies in memory.
enum class Access : uint8_t {
  kVector,     ///< Side by side and aligned.
  kShifted,    ///< Side by side.
  kUniform,    ///< One element serves the run.
  kStrided,    ///< Evenly spaced.
  kScattered,  ///< Rows are shorter than a run, so each element is located on its own.
};

struct Mode {
  Access access = Access::kVector;
  bool linear = false;   ///< See is_linear().
  bool staged = false;   ///< Its family reads it by way of shared memory.
  bool per_row = false;  ///< An output of a reduction that has one element per row.

  bool operator==(const Mode&) const = default;
};

/// A constant of one family's kernel.
struct Define {
  std::string_view name;
  int value = 0;

  bool operator==(const Define&) const = default;
};

/// All that a kernel's source depends on, apart from the program's expression. Every field takes
/// few values, so that new sizes seldom need a new kernel.
struct Variant {
  std::string_view family;  ///< Its kernel is kernels/families/<family>.h.
  int threads = 0;
  int subgroup = 1;
  int width = 1;  ///< Elements in a run.
  int runs = 1;   ///< Runs that a thread has in flight.
  /// Registers may be spent until only this many groups fit on a compute unit. With 0 the compiler
  /// saves them, even by holding loads back.
  int groups_per_unit = 0;
  int inner_rank = 1;
  int outer_rank = 0;
  bool ragged = false;  ///< A run may cross the end of a row.
  bool padded = false;  ///< Instead, each row ends in a run that is cut short.
  /// Padded rows may also start within a run, so that runs are aligned in this operand.
  std::optional<size_t> lead;
  int shared_words = 0;
  int shared_vectors = 0;
  c10::SmallVector<Mode, 4> modes;
  c10::SmallVector<Define, 4> defines;

  bool operator==(const Variant&) const = default;

  [[nodiscard]] int group_elements() const { return threads * runs * width; }
};

/// An argument of one family's kernel, which reads it as `args.<name>`.
struct Parameter {
  enum class Type : uint8_t { kWord, kDivisor };

  std::string_view name;
  int64_t value = 0;
  Type type = Type::kWord;
};

/// How one launch covers a program.
struct Schedule {
  Variant variant;
  Space inner;
  Space outer;
  c10::SmallVector<Space, 0> further;  ///< For a family that walks more than two.
  int64_t groups = 0;
  int64_t row_length = 0;  ///< Of a padded row, without its padding.
  int64_t splits = 1;      ///< Above 1, the kernel writes this many sets of its outputs.
  c10::SmallVector<Parameter, 8> parameters;

  void pass(std::string_view name, int64_t value) { parameters.push_back({name, value}); }
  void pass_divisor(std::string_view name, int64_t value) {
    parameters.push_back({name, value, Parameter::Type::kDivisor});
  }
};

/// From one split's set of outputs to the next. Each output takes whole vectors, so that all sets
/// are aligned alike.
int64_t split_bytes(const Program& program);

}  // namespace tk
