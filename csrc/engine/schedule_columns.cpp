#include <algorithm>

#include "engine/reduction.h"

namespace tk {

Schedule schedule_columns(const Program& program, const DimOrder& order, const Limits& limits) {
  Schedule schedule{.variant = {.family = Family::kColumns},
                    .inner = make_space(program, select(program, order, false)),
                    .outer = make_space(program, select(program, order, true))};
  Variant& variant = schedule.variant;
  int width = coalescing_width(program, schedule.inner, summed_run_width(program, limits));
  // Short ragged rows are read an element at a time, rather than by runs left half empty.
  const int64_t row = schedule.inner.front().size;
  if (row % width != 0 && row < 4 * width) width = 1;
  const int64_t depth = count_of(schedule.outer);
  align_rows(schedule, program, program.operands().size() - 1, width);
  fit_variant(schedule, program, limits, width);
  forget_layout(variant, 2);  // a column is located only once
  if (is_small_reduction(program, limits)) variant.outer_rank = std::max(variant.outer_rank, 2);
  variant.runs = reduction_runs(program, limits, width, depth);
  variant.groups_per_unit = roomy_groups_per_unit(program, variant);

  // Groups turn from wide to deep until there are enough of them.
  const int64_t row_runs = ceil_div(count_of(schedule.inner), width);
  int64_t& lanes = schedule.lanes;
  lanes = std::min<int64_t>(power_above(row_runs), limits.threads);
  // They stay a cache line wide, unless the input is so small that only latency counts.
  const int64_t line = width == 1 ? 4 * kLanesPerLine : kLanesPerLine;
  const bool few = program.numel() <= 4 * groups_wanted(variant, limits) * limits.threads;
  const int64_t min_lanes = is_small(program, limits) ? 1 : few ? line / 4 : line;
  while (lanes > min_lanes && ceil_div(row_runs, lanes) < groups_wanted(variant, limits) &&
         limits.threads / lanes * variant.runs < depth) {
    lanes /= 2;
  }
  schedule.grid[0] = ceil_div(row_runs, lanes);
  split_across_groups(schedule, depth, limits.threads / lanes * variant.runs, limits);
  return schedule;
}

}  // namespace tk
