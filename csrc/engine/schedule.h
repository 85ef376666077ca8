#pragma once

#include <limits>
#include <optional>

#include "engine/space.h"

namespace tk {

/// What a planner needs to know of a device.
struct Limits {
  int threads = 256;              ///< Per group; a power of two.
  int subgroup = 1;               ///< Threads that can shuffle with each other; a power of two.
  int shared_bytes = 16384;       ///< Per group.
  int compute_units = 1;          ///< Multiprocessors, or their equivalent.
  int max_trips = 256;            ///< Turns of a reduction's loop. Also bounds its rounding error.
  int64_t max_offset = 1L << 31;  ///< Kernels index with 32 bits; larger programs are cut up.
  /// What one launch may take, by work_of(), on a device that is reset if a job runs for long.
  int64_t max_work = std::numeric_limits<int64_t>::max();
};

/// Each has a file in kernels/.
enum class Family : uint8_t { kMap, kTile, kRows, kColumns, kShortPlanes, kLongPlanes };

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
  bool linear = false;      ///< See is_linear().
  bool transposed = false;  ///< Read along y, by way of shared memory.
  bool per_row = false;     ///< An output of a row reduction that has one element per row.

  bool operator==(const Mode&) const = default;
};

/// All that a kernel's source depends on, apart from the program's expression. Every field takes
/// few values, so that new sizes seldom need a new kernel.
struct Variant {
  Family family = Family::kMap;
  int threads = 0;
  int subgroup = 1;
  int width = 1;  ///< Elements in a run.
  int runs = 1;   ///< Runs that a thread has in flight.
  /// Registers may be spent until only this many groups fit on a compute unit. With 0 the compiler
  /// saves them, even by holding loads back.
  int groups_per_unit = 0;
  int inner_rank = 1;
  int outer_rank = 0;
  int tile_width = 0;
  bool ragged = false;  ///< A run may cross the end of a row.
  bool padded = false;  ///< Instead, each row ends in a run that is cut short.
  /// Padded rows may also start within a run, so that runs are aligned in this operand.
  std::optional<size_t> lead;
  bool resident = false;  ///< A row stays in registers between sums.
  c10::SmallVector<Mode, 4> modes;

  bool operator==(const Variant&) const = default;

  [[nodiscard]] bool by_planes() const {
    return family == Family::kShortPlanes || family == Family::kLongPlanes;
  }

  /// The sums that a thread hands to combine(). Short planes leave so little to add for each that
  /// taking two at once saves a third of the instructions.
  [[nodiscard]] int partials() const {
    return family == Family::kColumns ? width : family == Family::kShortPlanes ? 2 : 1;
  }

  [[nodiscard]] int group_elements() const { return threads * runs * width; }
  [[nodiscard]] int tile_height() const { return group_elements() / tile_width; }

  /// The shared memory that a transposed operand takes. See tile_word() in kernels/tile.h.
  [[nodiscard]] int tile_bytes(ScalarType dtype) const {
    return (group_elements() * element_size(dtype)) + (tile_width / width * kVectorBytes);
  }
};

/// How one launch covers a program. The fields after `variant` are those of kernels/arguments.h.
struct Schedule {
  Variant variant;
  Space inner;
  Space outer;
  int64_t groups = 0;
  int64_t row_length = 0;
  int64_t lanes = 1;
  int64_t team = 1;
  int64_t chunk = 0;
  std::array<int64_t, 2> grid{1, 1};
  int64_t splits = 1;  ///< Above 1, the kernel writes this many partial sums per output.
};

/// For a program without sums, whose outputs lie alike in memory.
Schedule schedule_map(const Program& program, const Limits& limits);

/// Gives nothing unless an input is transposed, and tiles would be well filled.
std::optional<Schedule> schedule_tile(const Program& program, const Limits& limits);

/// For a program with one sum, and one element per sum in each output.
Schedule schedule_reduction(const Program& program, const DimOrder& order, const Limits& limits);

/// The reduced dims to sum over in a pass of their own, if all at once would read memory in scraps.
std::optional<DimMask> dims_to_sum_first(const Program& program, const DimOrder& order,
                                         const Limits& limits);

/// For any program with sums. Gives nothing unless a group can take whole rows at a good pace.
std::optional<Schedule> schedule_whole_rows(const Program& program, const DimOrder& order,
                                            const Limits& limits);

}  // namespace tk
