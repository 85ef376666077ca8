// A plane is all the terms of the `period` outputs that lie side by side in the fastest dims. Where
// the fastest dims are the reduced ones, the period is 1 and a plane is a row.

#include <algorithm>
#include <numeric>

#include "engine/families/reduction.h"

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

// Short planes leave so little to merge for each output that taking two at once saves a third of
// the instructions.
constexpr int kShortTallies = 2;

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

// What the two kernels share. A group holds `count` planes, of which each has left `length` terms
// in shared memory, and each of its threads finishes `tallies` outputs at once.
void pass_planes(Schedule& schedule, const Planes& planes, int tallies, int64_t count,
                 int64_t length) {
  const int64_t lanes = std::min(schedule.variant.threads * tallies / (count * planes.period),
                                 length / planes.period / kMinTermsPerLane);
  schedule.pass("lane_bits", bits_in(std::max<int64_t>(power_above(lanes + 1) / 2, 1)));
  schedule.pass_divisor("period", planes.period);
}

// Inputs are found through the spaces that the variant was fitted to, and outputs through this.
void count_outputs(Schedule& schedule, const Space& outputs) {
  Variant& variant = schedule.variant;
  schedule.outer = outputs;
  variant.outer_rank = std::max(static_cast<int>(outputs.size()), 2);
  variant.ragged |= variant.inner_rank == 1;  // it costs nothing, and saves a kernel
}

std::optional<Schedule> schedule_short(const Program& program, const Planes& planes,
                                       const Space& outputs, const Limits& limits) {
  DimOrder whole = planes.within;
  whole.append(planes.between);
  Schedule schedule{.variant = {.family = "short_planes"},
                    .inner = make_input_space(program, whole)};
  Variant& variant = schedule.variant;
  fit_variant(schedule, program, limits,
              coalescing_width(program, schedule.inner, reduction_width(program, limits)));
  count_outputs(schedule, outputs);

  const int bytes_per_slot = limits.threads * Stages(program.nodes).tally_bytes();
  const int budget = std::min(limits.shared_bytes - (kShortTallies * bytes_per_slot), kTermBytes);
  variant.runs = std::min(budget / (bytes_per_slot * variant.width),
                          reduction_runs(program, limits, variant.width, kReductionRuns * 2));
  // A group's first run may start in the plane before its own.
  const int64_t per_group = (variant.group_elements() - (variant.width - 1)) / planes.length;
  if (per_group <= 0) return std::nullopt;
  share_tallies(variant, program, kShortTallies, variant.runs * variant.width);
  pass_planes(schedule, planes, kShortTallies, per_group, planes.length);
  schedule.pass("planes_per_group", per_group);
  schedule.pass("plane_length", planes.length);
  schedule.groups = ceil_div(count_of(outputs) / planes.period, per_group);
  return schedule;
}

std::optional<Schedule> schedule_long(const Program& program, const Planes& planes,
                                      const Space& outputs, const Limits& limits) {
  Schedule schedule{.variant = {.family = "long_planes"},
                    .inner = make_input_space(program, planes.within),
                    .outer = make_space(program, planes.between)};
  Variant& variant = schedule.variant;
  const int width = tallied_run_width(program, limits);
  if (coalescing_width(program, schedule.inner, width) < width) return std::nullopt;
  fit_variant(schedule, program, limits, width);
  count_outputs(schedule, outputs);
  variant.runs = reduction_runs(program, limits, width, kReductionRuns * 2);
  variant.groups_per_unit =
      roomy_groups_per_unit(program, variant, width * Stages(program.nodes).tally_words());
  share_tallies(variant, program, 1, width);
  if (4 * variant.shared_words > limits.shared_bytes) return std::nullopt;

  // Teams shrink while planes are plentiful, until a thread has a few turns of its loop to do.
  const int64_t count = count_of(outputs) / planes.period;
  const int64_t cycle = std::lcm(planes.period, width);
  const auto step_of = [&](int64_t team) { return team * width / cycle * cycle; };
  // Whether over two thirds of its threads have work.
  const auto is_busy = [&](int64_t team) { return step_of(team) * 3 > team * width * 2; };
  int64_t team = limits.threads;
  while (team > kLanesPerLine && is_busy(team / 2) &&
         planes.length < step_of(team) * variant.runs * kTurnsWorthSplitting &&
         count * team / 2 >= groups_wanted(variant, limits) * limits.threads) {
    team /= 2;
  }
  const int64_t step = step_of(team);
  if (step == 0) return std::nullopt;
  pass_planes(schedule, planes, 1, limits.threads / team, step);
  schedule.pass("team_bits", bits_in(team));
  schedule.pass("step", step);
  split_across_groups(schedule, program,
                      {.groups = ceil_div(count * team, limits.threads),
                       .length = planes.length,
                       .per_turn = step * variant.runs},
                      limits);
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
