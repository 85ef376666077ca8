#pragma once

// What the schedulers of the families that reduce have in common.

#include "engine/access.h"
#include "engine/families/families.h"
#include "engine/stages.h"

namespace tk {

/// Vectors in flight. Fewer groups fit than for a map, so each thread needs more.
constexpr int kReductionRuns = 4;

/// A second launch costs the host about as much as this many turns of a loop that waits on memory.
constexpr int kTurnsWorthSplitting = 10;

constexpr int64_t kLanesPerLine = kLineBytes / kVectorBytes;

/// One full wave, with no stragglers.
inline int64_t groups_wanted(const Variant& variant, const Limits& limits) {
  return int64_t{limits.compute_units} * variant.groups_per_unit;
}

/// Whether it is bound by latency, and short enough for one group to take an element at a time.
/// Such inputs gain nothing from vectors, and without them few kernels serve all layouts.
bool is_small_reduction(const Program& program, const Limits& limits);

/// Sized by the operands that have an element per term, since the others carry little traffic.
int reduction_width(const Program& program, const Limits& limits);

/// As reduction_width(), for a thread that keeps a tally for each element of its run.
int tallied_run_width(const Program& program, const Limits& limits);

/// As many runs as a thread should have in flight, or half of that if there are no more.
int reduction_runs(const Program& program, const Limits& limits, int width, int64_t available);

/// Makes room in shared memory for the `combined` tallies that each thread hands to combine(), and
/// for `terms` more of each thread's.
void share_tallies(Variant& variant, const Program& program, int combined, int terms = 0);

/// How a group walks its share of the rows, in the turns of its loop.
struct Walk {
  int64_t groups = 0;  ///< That it takes to cover all rows once.
  int64_t length = 0;  ///< Of a row.
  int64_t per_turn = 0;

  [[nodiscard]] int64_t turns() const { return ceil_div(length, per_turn); }
};

/// Splits the rows across groups, if they are long and few.
void split_across_groups(Schedule& schedule, const Program& program, const Walk& walk,
                         const Limits& limits);

/// Gives each group whole rows. Gives nothing if they are too long, or would leave the device idle.
std::optional<Schedule> keep_rows_whole(Schedule schedule, const Program& program, const Walk& walk,
                                        const Limits& limits);

/// For reductions along the fastest dims. With `whole` see keep_rows_whole(); without, it never
/// gives nothing.
std::optional<Schedule> schedule_rows(const Program& program, const DimOrder& order,
                                      const Limits& limits, bool whole);

/// The same along slower dims.
std::optional<Schedule> schedule_columns(const Program& program, const DimOrder& order,
                                         const Limits& limits, bool whole);

/// Gives nothing unless rows or columns would be too narrow to fill their runs.
std::optional<Schedule> schedule_planes(const Program& program, const DimOrder& order,
                                        const Limits& limits);

}  // namespace tk
