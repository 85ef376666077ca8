#pragma once

// What the schedulers of the families that sum have in common.

#include <bit>

#include "engine/access.h"

namespace tk {

/// Vectors in flight. Fewer groups fit than for a map, so each thread needs more.
constexpr int kReductionRuns = 4;

/// A second launch costs the host about as much as this many turns of a loop that waits on memory.
constexpr int kTripsWorthSplitting = 10;

constexpr int64_t kLanesPerLine = kLineBytes / kVectorBytes;

inline int64_t power_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

/// One full wave, with no stragglers.
inline int64_t groups_wanted(const Variant& variant, const Limits& limits) {
  return int64_t{limits.compute_units} * variant.groups_per_unit;
}

/// The bytes of a sum in registers and shared memory, where nothing is narrower than a word.
int sum_size(const Program& program);

/// Whether it is bound by latency, and short enough for one group to sum an element at a time. Such
/// inputs gain nothing from vectors, and without them few kernels serve all layouts.
bool is_small_reduction(const Program& program, const Limits& limits);

/// Sized by the operands that have an element per term, since the others carry little traffic.
int reduction_width(const Program& program, const Limits& limits);

/// As reduction_width(), for a thread that keeps a sum for each element of its run.
int summed_run_width(const Program& program, const Limits& limits);

/// As many runs as a thread should have in flight, or half of that if there are no more.
int reduction_runs(const Program& program, const Limits& limits, int width, int64_t available);

/// Shares out `count` reduced elements, of which a group takes `per_trip` in a turn of its loop.
void split_across_groups(Schedule& schedule, int64_t count, int64_t per_trip, const Limits& limits);

/// For sums along the fastest dims.
Schedule schedule_rows(const Program& program, const DimOrder& order, const Limits& limits);

/// For sums along slower dims.
Schedule schedule_columns(const Program& program, const DimOrder& order, const Limits& limits);

/// Gives nothing unless rows or columns would be too narrow to fill their runs.
std::optional<Schedule> schedule_planes(const Program& program, const DimOrder& order,
                                        const Limits& limits);

}  // namespace tk
