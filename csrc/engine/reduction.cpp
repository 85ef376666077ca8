#include "engine/reduction.h"

#include <algorithm>
#include <ranges>

namespace tk {

int sum_size(const Program& program) {
  return std::max(element_size(program.nodes[program.find(Node::Kind::kSum).front()].dtype), 4);
}

bool is_small_reduction(const Program& program, const Limits& limits) {
  return is_small(program, limits) &&
         program.reduced_numel() <= 2 * kReductionRuns * kTripsWorthSplitting * limits.threads;
}

int reduction_width(const Program& program, const Limits& limits) {
  c10::SmallVector<const Node*, 8> streamed;
  for (const Node* operand : program.operands()) {
    if (!program.per_row(*operand)) streamed.push_back(operand);
  }
  return streamed.empty() || is_small_reduction(program, limits) ? 1 : natural_width(streamed);
}

int summed_run_width(const Program& program, const Limits& limits) {
  // The sums may take two vectors' worth of registers.
  return std::min(reduction_width(program, limits), 2 * kVectorBytes / sum_size(program));
}

int reduction_runs(const Program& program, const Limits& limits, int width, int64_t available) {
  const int runs = width == 1 ? 2 * kReductionRuns : kReductionRuns;
  if (program.costly()) return runs / kReductionRuns;
  return available <= runs / 2 && !is_small(program, limits) ? runs / 2 : runs;
}

void split_across_groups(Schedule& schedule, int64_t count, int64_t per_trip,
                         const Limits& limits) {
  const int64_t trips = ceil_div(count, per_trip);
  int64_t splits = ceil_div(trips, limits.max_trips);
  if (trips > kTripsWorthSplitting) {
    splits = std::max(splits,
                      std::min(trips, groups_wanted(schedule.variant, limits) / schedule.grid[0]));
  }
  schedule.chunk = ceil_div(trips, splits) * per_trip;
  schedule.splits = ceil_div(count, schedule.chunk);
  schedule.groups = schedule.grid[0] * schedule.splits;
}

std::optional<DimMask> dims_to_sum_first(const Program& program, const DimOrder& order,
                                         const Limits& limits) {
  // From this depth on, the partial sums add little traffic.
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
  return program.reduced[order.front()] ? schedule_rows(program, order, limits)
                                        : schedule_columns(program, order, limits);
}

}  // namespace tk
