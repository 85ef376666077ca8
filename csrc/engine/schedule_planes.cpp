// A plane is all the terms of the `period` outputs that lie side by side in the fastest dims. Where
// the fastest dims are the reduced ones, the period is 1 and a plane is a row.

#include <algorithm>
#include <numeric>

#include "engine/reduction.h"

namespace tk {
namespace {

// Rows that are not made of whole vectors go through shared memory up to these lengths. That costs
// the same for an element of any size, so for narrow ones it pays only while a row is a few runs
// long.
constexpr int64_t kShortRow = 40;
constexpr int64_t kShortNarrowRow = 20;

// Fewer runs than this would leave much of even the smallest team idle.
constexpr int64_t kLongPlaneRuns = 20;

// More would leave too few groups on a compute unit.
constexpr int kTermBytes = 16384;

// Fewer terms than this to a lane cost more to combine than they save.
constexpr int64_t kMinTermsPerLane = 4;

struct Planes {
  DimOrder within;   // the dims of one plane
  DimOrder between;  // those that count planes
  int64_t period = 1;
  int64_t length = 1;  // of a plane, in elements
};

Planes find_planes(const Program& program, const DimOrder& order) {
  Planes planes;
  bool leading = true;
  for (const size_t dim : order) {
    leading &= !program.reduced[dim];
    (leading || program.reduced[dim] ? planes.within : planes.between).push_back(dim);
    if (leading) planes.period *= program.sizes[dim];
  }
  planes.length = planes.period * program.reduced_numel();
  return planes;
}

// For a group that holds `count` planes, of which each has left `length` terms in shared memory.
int64_t lanes_per_output(const Variant& variant, const Planes& planes, int64_t count,
                         int64_t length) {
  const int64_t lanes = std::min(variant.threads * variant.partials() / (count * planes.period),
                                 length / planes.period / kMinTermsPerLane);
  return std::max<int64_t>(power_above(lanes + 1) / 2, 1);
}

std::optional<Schedule> schedule_short(const Program& program, const Planes& planes,
                                       const Space& outputs, const Limits& limits) {
  DimOrder whole = planes.within;
  whole.append(planes.between);
  Schedule schedule{.variant = {.family = Family::kShortPlanes},
                    .inner = make_input_space(program, whole),
                    .row_length = planes.length,
                    .grid = {1, planes.period}};
  Variant& variant = schedule.variant;
  // Planes are reached through the inner space, so the outer one has no say in alignment.
  fit_variant(schedule, program, limits,
              coalescing_width(program, schedule.inner, reduction_width(program, limits)));
  schedule.outer = outputs;
  variant.outer_rank = std::max(static_cast<int>(outputs.size()), 2);
  variant.ragged |= variant.inner_rank == 1;  // it costs nothing, and saves a kernel

  const int bytes_per_slot = limits.threads * sum_size(program);
  const int budget =
      std::min(limits.shared_bytes - (variant.partials() * bytes_per_slot), kTermBytes);
  variant.runs = std::min(budget / (bytes_per_slot * variant.width),
                          reduction_runs(program, limits, variant.width, kReductionRuns * 2));
  // A group's first run may start in the plane before its own.
  schedule.chunk = (variant.group_elements() - (variant.width - 1)) / planes.length;
  if (schedule.chunk <= 0) return std::nullopt;
  schedule.lanes = lanes_per_output(variant, planes, schedule.chunk, planes.length);
  schedule.groups = ceil_div(count_of(outputs) / planes.period, schedule.chunk);
  return schedule;
}

std::optional<Schedule> schedule_long(const Program& program, const Planes& planes,
                                      const Space& outputs, const Limits& limits) {
  Schedule schedule{.variant = {.family = Family::kLongPlanes},
                    .inner = make_input_space(program, planes.within),
                    .outer = make_space(program, planes.between),
                    .grid = {1, planes.period}};
  Variant& variant = schedule.variant;
  const int width = summed_run_width(program, limits);
  if (coalescing_width(program, schedule.inner, width) < width) return std::nullopt;
  fit_variant(schedule, program, limits, width);
  schedule.outer = outputs;
  variant.outer_rank = std::max(static_cast<int>(outputs.size()), 2);
  variant.ragged |= variant.inner_rank == 1;
  variant.runs = reduction_runs(program, limits, width, kReductionRuns * 2);
  variant.groups_per_unit = roomy_groups_per_unit(program, variant);

  // Teams shrink while planes are plentiful, until a thread has a few turns of its loop to do.
  const int64_t count = count_of(outputs) / planes.period;
  const int64_t cycle = std::lcm(planes.period, width);
  const auto step_of = [&](int64_t team) { return team * width / cycle * cycle; };
  int64_t& team = schedule.team;
  team = limits.threads;
  while (team > kLanesPerLine && step_of(team / 2) * 3 > team * width &&
         planes.length < step_of(team) * variant.runs * kTripsWorthSplitting &&
         count * team / 2 >= groups_wanted(variant, limits) * limits.threads) {
    team /= 2;
  }
  const int64_t step = step_of(team);
  if (step == 0) return std::nullopt;
  schedule.row_length = step;
  schedule.lanes = lanes_per_output(variant, planes, limits.threads / team, step);
  schedule.grid[0] = ceil_div(count * team, limits.threads);
  split_across_groups(schedule, planes.length, step * variant.runs, limits);
  return schedule;
}

}  // namespace

std::optional<Schedule> schedule_planes(const Program& program, const DimOrder& order,
                                        const Limits& limits) {
  const int width = reduction_width(program, limits);
  if (width == 1) return std::nullopt;
  const Planes planes = find_planes(program, order);
  const Space outputs = make_space(program, select(program, order, /*reduced=*/false));
  if (planes.period == 1) {
    if (planes.length % width == 0 || planes.length > (width > 4 ? kShortNarrowRow : kShortRow))
      return std::nullopt;
    return schedule_short(program, planes, outputs, limits);
  }
  const bool fills_runs = planes.period % width == 0;
  if (planes.period >= width * kLanesPerLine || (fills_runs && planes.between.empty()))
    return std::nullopt;
  if (program.reduced_numel() >= kReductionRuns * width && planes.length >= kLongPlaneRuns * width)
    return schedule_long(program, planes, outputs, limits);
  if (fills_runs && planes.period > width) return std::nullopt;
  return schedule_short(program, planes, outputs, limits);
}

}  // namespace tk
