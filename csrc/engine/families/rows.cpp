#include <algorithm>

#include "engine/families/reduction.h"

namespace tk {
namespace {

// So many lanes read whole sectors, which is worth more than deep loads.
constexpr int64_t kLanesPerSector = 4;

// Rows are plentiful if they keep the device full for this many waves, so that the last one's
// stragglers count for little.
constexpr int64_t kPlentifulWaves = 4;

// Lanes are worth halving if they walk this much further than the row goes.
constexpr double kIdleShare = 1.125;

// But not if a lane would then take more turns than this, each of which waits on memory.
constexpr int kMaxLaneTurns = 8;

// Fewer lanes leave less to combine and fewer idle at the row's end, while rows are plentiful.
int64_t fewer_lanes(int64_t lanes, int64_t rows, int64_t row_runs, const Variant& variant,
                    const Limits& limits) {
  const int64_t threads = kPlentifulWaves * groups_wanted(variant, limits) * limits.threads;
  for (; lanes > kLanesPerLine && rows * lanes / 2 >= threads; lanes /= 2) {
    const bool idle = static_cast<double>(round_up(row_runs, lanes * variant.runs)) >
                      kIdleShare * static_cast<double>(row_runs);
    if ((!idle && lanes <= limits.subgroup) ||
        row_runs > lanes / 2 * variant.runs * std::min(limits.max_turns, kMaxLaneTurns))
      break;
  }
  return lanes;
}

}  // namespace

std::optional<Schedule> schedule_rows(const Program& program, const DimOrder& order,
                                      const Limits& limits, bool whole) {
  Schedule schedule{.variant = {.family = "rows"},
                    .inner = make_space(program, select(program, order, true)),
                    .outer = make_space(program, select(program, order, false))};
  Variant& variant = schedule.variant;
  const int width = coalescing_width(program, schedule.inner, reduction_width(program, limits));
  fit_variant_to_outputs(schedule, program, limits, width, RowEnds::kPadded);
  if (is_small_reduction(program, limits)) forget_layout(variant, kLocatedRank);
  variant.outer_rank = std::max(variant.outer_rank, kLocatedRank);
  const int64_t rows = count_of(schedule.outer);
  const int64_t row_runs = ceil_div(count_of(schedule.inner), variant.width);
  variant.runs =
      reduction_runs(program, limits, variant.width, ceil_div(row_runs, kLanesPerSector));
  variant.groups_per_unit =
      roomy_groups_per_unit(program, variant, Stages(program.nodes).tally_words() - 1);
  share_tallies(variant, program, 1);

  int64_t lanes = std::min<int64_t>(power_above(ceil_div(row_runs, variant.runs)), limits.threads);
  if (!whole) lanes = fewer_lanes(lanes, rows, row_runs, variant, limits);
  schedule.pass("lane_bits", bits_in(lanes));
  const Walk walk{.groups = ceil_div(rows * lanes, limits.threads),
                  .length = count_of(schedule.inner),
                  .per_turn = lanes * variant.runs * variant.width};
  variant.defines.push_back({"RESIDENT", whole && walk.turns() == 1 ? 1 : 0});
  if (whole) return keep_rows_whole(std::move(schedule), program, walk, limits);
  split_across_groups(schedule, program, walk, limits);
  return schedule;
}

}  // namespace tk
