#include <algorithm>

#include "engine/reduction.h"

namespace tk {
namespace {

Schedule lay_out_rows(const Program& program, const DimOrder& order, const Limits& limits,
                      bool walked_once) {
  Schedule schedule{.variant = {.family = Family::kRows},
                    .inner = make_space(program, select(program, order, true)),
                    .outer = make_space(program, select(program, order, false))};
  Variant& variant = schedule.variant;
  const int width = coalescing_width(program, schedule.inner, reduction_width(program, limits));
  fit_variant_to_outputs(schedule, program, limits, width);
  if (is_small_reduction(program, limits)) forget_layout(variant, 2);
  variant.outer_rank = std::max(variant.outer_rank, 2);  // a row is located only once
  const int64_t rows = count_of(schedule.outer);
  const int64_t row_runs = ceil_div(count_of(schedule.inner), variant.width);
  // Four lanes to a row read whole sectors, which is worth more than deep loads.
  variant.runs = reduction_runs(program, limits, variant.width, ceil_div(row_runs, 4));
  variant.groups_per_unit = roomy_groups_per_unit(program, variant);

  // Fewer lanes leave less to combine and fewer idle at the row's end, while rows are plentiful.
  int64_t& lanes = schedule.lanes;
  lanes = std::min<int64_t>(power_above(ceil_div(row_runs, variant.runs)), limits.threads);
  const auto better_halved = [&] {
    const bool idle = round_up(row_runs, lanes * variant.runs) * 8 > row_runs * 9;
    const bool plentiful = rows * lanes / 2 >= 4 * groups_wanted(variant, limits) * limits.threads;
    return plentiful && lanes > kLanesPerLine && (idle || lanes > limits.subgroup) &&
           row_runs <= lanes / 2 * variant.runs * std::min(limits.max_trips, 8);
  };
  while (walked_once && better_halved()) lanes /= 2;

  schedule.grid[0] = ceil_div(rows * lanes, limits.threads);
  variant.resident = !walked_once && row_runs <= lanes * variant.runs;
  return schedule;
}

int64_t row_elements_per_trip(const Schedule& schedule) {
  return schedule.lanes * schedule.variant.runs * schedule.variant.width;
}

}  // namespace

Schedule schedule_rows(const Program& program, const DimOrder& order, const Limits& limits) {
  Schedule schedule = lay_out_rows(program, order, limits, /*walked_once=*/true);
  split_across_groups(schedule, count_of(schedule.inner), row_elements_per_trip(schedule), limits);
  return schedule;
}

std::optional<Schedule> schedule_whole_rows(const Program& program, const DimOrder& order,
                                            const Limits& limits) {
  if (!program.reduced[order.front()]) return std::nullopt;
  Schedule schedule = lay_out_rows(program, order, limits, /*walked_once=*/false);
  const int64_t trips = ceil_div(count_of(schedule.inner), row_elements_per_trip(schedule));
  const bool idles_device = trips > kTripsWorthSplitting && schedule.grid[0] < limits.compute_units;
  if (trips > limits.max_trips || idles_device) return std::nullopt;
  schedule.chunk = count_of(schedule.inner);
  schedule.groups = schedule.grid[0];
  return schedule;
}

}  // namespace tk
