#include "engine/families/reduction.h"

#include <algorithm>
#include <ranges>

namespace tk {
namespace {

void share_out(Schedule& schedule, const Program& program, const Walk& walk, int64_t per_split) {
  schedule.splits = ceil_div(walk.length, per_split);
  schedule.groups = walk.groups * schedule.splits;
  schedule.pass_divisor("groups_per_split", walk.groups);
  schedule.pass("terms_per_split", per_split);
  schedule.pass("split_bytes", schedule.splits > 1 ? split_bytes(program) : 0);
}

}  // namespace

bool is_small_reduction(const Program& program, const Limits& limits) {
  return is_small(program, limits) &&
         program.reduced_numel() <= 2 * kReductionRuns * kTurnsWorthSplitting * limits.threads;
}

int reduction_width(const Program& program, const Limits& limits) {
  c10::SmallVector<const Node*, 8> streamed;
  for (const Node* operand : program.operands()) {
    if (!program.per_row(*operand)) streamed.push_back(operand);
  }
  return is_small_reduction(program, limits) ? 1 : natural_width(program, streamed);
}

int tallied_run_width(const Program& program, const Limits& limits) {
  // The tallies may take two vectors' worth of registers, and large ones four.
  const int bytes = Stages(program.nodes).tally_bytes();
  const unsigned room = (bytes > kVectorBytes / 2 ? 4 : 2) * kVectorBytes / bytes;
  return std::min(reduction_width(program, limits), static_cast<int>(std::bit_floor(room)));
}

int reduction_runs(const Program& program, const Limits& limits, int width, int64_t available) {
  const int runs = width == 1 ? 2 * kReductionRuns : kReductionRuns;
  // Computed addresses take registers, and are mostly summed over short windows.
  if (program.costly() || program.computes_addresses()) return runs / kReductionRuns;
  // Merging large tallies takes much code, and a thread for each term compiles several times
  // sooner.
  if (is_small(program, limits) && program.reduced_numel() <= limits.threads &&
      Stages(program.nodes).tally_words() > 1)
    return 1;
  return available <= runs / 2 && !is_small(program, limits) ? runs / 2 : runs;
}

void share_tallies(Variant& variant, const Program& program, int combined, int terms) {
  variant.defines.push_back({"TALLIES", combined});
  variant.shared_words = variant.threads * (combined + terms) * Stages(program.nodes).tally_words();
}

void split_across_groups(Schedule& schedule, const Program& program, const Walk& walk,
                         const Limits& limits) {
  const int64_t turns = walk.turns();
  int64_t splits = ceil_div(turns, limits.max_turns);
  if (turns > kTurnsWorthSplitting) {
    splits =
        std::max(splits, std::min(turns, groups_wanted(schedule.variant, limits) / walk.groups));
  }
  share_out(schedule, program, walk, ceil_div(turns, splits) * walk.per_turn);
}

std::optional<Schedule> keep_rows_whole(Schedule schedule, const Program& program, const Walk& walk,
                                        const Limits& limits) {
  const bool idles = walk.turns() > kTurnsWorthSplitting && walk.groups < limits.compute_units;
  if (idles || walk.turns() > limits.max_turns) return std::nullopt;
  share_out(schedule, program, walk, walk.length);
  return schedule;
}

std::optional<DimMask> dims_to_reduce_first(const Program& program, const DimOrder& order,
                                            const Limits& limits) {
  // From this depth on, the tallies add little traffic.
  constexpr int64_t kMinDepth = 16;
  // With less for each thread of the device, a second launch costs more than it saves.
  constexpr int64_t kMinElementsPerThread = 32;
  const auto is_reduced = [&](size_t dim) { return program.reduced[dim]; };
  const auto* const gap =
      std::find_if_not(std::ranges::find_if(order, is_reduced), order.end(), is_reduced);
  int64_t scrap = element_size(program.operands()[program.largest_input()]->dtype);
  for (const size_t dim : std::span(order.begin(), gap)) scrap *= program.sizes[dim];
  DimMask slower;
  int64_t depth = 1;
  for (const size_t dim : std::span(gap, order.end()) | std::views::filter(is_reduced)) {
    slower.set(dim);
    depth *= program.sizes[dim];
  }
  if (scrap >= kLineBytes || depth < kMinDepth ||
      program.numel() < kMinElementsPerThread * limits.compute_units * limits.threads)
    return std::nullopt;
  return slower;
}

Schedule schedule_reduction(const Program& program, const DimOrder& order, const Limits& limits) {
  if (auto schedule = schedule_planes(program, order, limits)) return *std::move(schedule);
  const auto family = program.reduced[order.front()] ? schedule_rows : schedule_columns;
  return *family(program, order, limits, /*whole=*/false);
}

std::optional<Schedule> schedule_unsplit(const Program& program, const DimOrder& order,
                                         const Limits& limits) {
  const auto family = program.reduced[order.front()] ? schedule_rows : schedule_columns;
  return family(program, order, limits, /*whole=*/true);
}

}  // namespace tk
