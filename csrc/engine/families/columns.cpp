#include <algorithm>

#include "engine/families/reduction.h"

namespace tk {
namespace {

// Ragged rows of fewer runs than this are read an element at a time, not by runs left half empty.
constexpr int64_t kMinRaggedRuns = 4;

// With no more than this for each thread of a wave, latency counts for more than whole lines do.
constexpr int64_t kFewElements = 4;

// Groups turn from wide to deep until there are enough of them.
int64_t lanes_across(const Program& program, const Variant& variant, int64_t row_runs,
                     int64_t depth, const Limits& limits) {
  // A cache line, of vectors or else of words.
  const int64_t line = variant.width == 1 ? kLineBytes / 4 : kLanesPerLine;
  const int64_t wanted = groups_wanted(variant, limits);
  const bool few = program.numel() <= kFewElements * wanted * limits.threads;
  const int64_t min_lanes = is_small(program, limits) ? 1 : few ? line / 4 : line;
  int64_t lanes = std::min<int64_t>(power_above(row_runs), limits.threads);
  while (lanes > min_lanes && ceil_div(row_runs, lanes) < wanted &&
         limits.threads / lanes * variant.runs < depth) {
    lanes /= 2;
  }
  return lanes;
}

// A thread must meet the same columns at every depth, so only a per-row output can skew the runs.
std::optional<size_t> last_row_output(const Program& program) {
  const auto operands = program.operands();
  for (size_t index = operands.size(); index-- > 0;) {
    if (!operands[index]->is_source() && program.per_row(*operands[index])) return index;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Schedule> schedule_columns(const Program& program, const DimOrder& order,
                                         const Limits& limits, bool whole) {
  Schedule schedule{.variant = {.family = "columns"},
                    .inner = make_space(program, select(program, order, false)),
                    .outer = make_space(program, select(program, order, true))};
  Variant& variant = schedule.variant;
  int width = coalescing_width(program, schedule.inner, tallied_run_width(program, limits));
  const int64_t row = schedule.inner.front().size;
  if (row % width != 0 && row < kMinRaggedRuns * width) width = 1;
  const int64_t depth = count_of(schedule.outer);
  align_rows(schedule, program, last_row_output(program), width);
  fit_variant(schedule, program, limits, width);
  forget_layout(variant, kLocatedRank);
  if (is_small_reduction(program, limits))
    variant.outer_rank = std::max(variant.outer_rank, kLocatedRank);
  variant.runs = reduction_runs(program, limits, width, depth);
  const Stages stages(program.nodes);
  // A later walk holds the totals of those before it, and the runs that it stores.
  const int held = width * stages.tally_words() * (whole ? stages.count() + 1 : 1);
  variant.groups_per_unit = roomy_groups_per_unit(program, variant, held);
  share_tallies(variant, program, width);

  const int64_t row_runs = ceil_div(count_of(schedule.inner), width);
  const int64_t lanes = lanes_across(program, variant, row_runs, depth, limits);
  schedule.pass("lane_bits", bits_in(lanes));
  const Walk walk{.groups = ceil_div(row_runs, lanes),
                  .length = depth,
                  .per_turn = limits.threads / lanes * variant.runs};
  if (whole) return keep_rows_whole(std::move(schedule), program, walk, limits);
  split_across_groups(schedule, program, walk, limits);
  return schedule;
}

}  // namespace tk
