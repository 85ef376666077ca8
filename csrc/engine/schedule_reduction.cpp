#include <algorithm>
#include <bit>

#include "engine/access.h"

namespace tk {
namespace {

// Vectors in flight. Fewer groups fit than for a map, so each thread needs more.
constexpr int kRuns = 4;

// A second launch costs about as much as this many turns of a loop that waits on memory.
constexpr int kTripsWorthSplitting = 6;

// Lanes of 16 bytes that make a cache line.
constexpr int64_t kLanesPerLine = 8;

// Rows that are not made of whole vectors go through shared memory up to these lengths. That costs
// the same for an element of any size, so for narrow ones it pays only while a row is a few runs
// long.
constexpr int64_t kShortRow = 256;
constexpr int64_t kShortNarrowRow = 24;

// More would leave too few groups on a compute unit.
constexpr int kShortRowsSharedBytes = 16384;

// From this depth on, columns write too little for it to matter how their outputs are stored.
constexpr int64_t kDeepColumns = 16;

int64_t power_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

// One full wave, with no stragglers.
int64_t groups_wanted(const Variant& variant, const Limits& limits) {
  return int64_t{limits.compute_units} * variant.groups_per_unit;
}

// In registers and shared memory, where nothing is narrower than a word.
int sum_size(const Program& program) {
  return std::max(element_size(program.nodes[program.find(Node::Kind::kSum).front()].dtype), 4);
}

// Sized by the operands that have an element per term, since the others carry little traffic.
int reduction_width(const Program& program) {
  c10::SmallVector<const Node*, 8> streamed;
  for (const Node* operand : program.operands()) {
    if (!program.per_row(*operand)) streamed.push_back(operand);
  }
  // A tiny input gains nothing from vectors, and without them few kernels serve all layouts.
  constexpr int64_t kTiny = 2048;
  return streamed.empty() || program.numel() <= kTiny ? 1 : natural_width(streamed);
}

// As many runs as a thread should have in flight, or half of that if there are no more.
int reduction_runs(const Program& program, int width, int64_t available) {
  const int runs = width == 1 ? 2 * kRuns : kRuns;
  if (program.costly()) return runs / kRuns;
  return available <= runs / 2 ? runs / 2 : runs;
}

// Shares out `count` reduced elements, of which a group takes `per_trip` in a turn of its loop.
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

Schedule schedule_rows(const Program& program, const DimOrder& order, const Limits& limits,
                       bool walked_once) {
  Schedule schedule{.variant = {.family = Family::kRows},
                    .inner = make_space(program, select(program, order, true)),
                    .outer = make_space(program, select(program, order, false))};
  Variant& variant = schedule.variant;
  const int width = reduction_width(program);
  if (walked_once) pad_rows(schedule, width);
  fit_variant_to_outputs(schedule, program, limits, width);
  const int64_t rows = count_of(schedule.outer);
  const int64_t row_runs = ceil_div(count_of(schedule.inner), variant.width);
  // Four lanes to a row read whole sectors, which is worth more than deep loads.
  variant.runs = reduction_runs(program, variant.width, ceil_div(row_runs, 4));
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

std::optional<Schedule> schedule_short_rows(const Program& program, const DimOrder& order,
                                            const Limits& limits) {
  const int width = reduction_width(program);
  const int64_t length = program.reduced_numel();
  if (length % width == 0 || length > (width > 4 ? kShortNarrowRow : kShortRow) ||
      is_small(program, limits)) {
    return std::nullopt;
  }
  DimOrder whole = select(program, order, true);
  const DimOrder kept = select(program, order, false);
  whole.append(kept);
  Schedule schedule{.variant = {.family = Family::kShortRows},
                    .inner = make_space(program, whole),
                    .outer = make_space(program, kept)};
  Variant& variant = schedule.variant;
  // Rows are reached through the inner space, so the outer one has no say in alignment.
  const Space outer = std::exchange(schedule.outer, {});
  fit_variant(schedule, program, limits, width);
  schedule.outer = outer;
  variant.outer_rank = static_cast<int>(outer.size());

  const int budget = std::min(limits.shared_bytes, kShortRowsSharedBytes);
  variant.runs = budget / (limits.threads * width * sum_size(program));
  if (program.costly()) variant.runs = std::min(variant.runs, 1);
  // Each group starts on a whole run.
  schedule.chunk = variant.group_elements() / length / width * width;
  if (schedule.chunk == 0) return std::nullopt;
  schedule.lanes = std::clamp<int64_t>(power_above((limits.threads / schedule.chunk) + 1) / 2, 1,
                                       limits.subgroup);
  schedule.row_length = length;
  schedule.groups = ceil_div(count_of(outer), schedule.chunk);
  return schedule;
}

Schedule schedule_columns(const Program& program, const DimOrder& order, const Limits& limits) {
  Schedule schedule{.variant = {.family = Family::kColumns},
                    .inner = make_space(program, select(program, order, false)),
                    .outer = make_space(program, select(program, order, true))};
  Variant& variant = schedule.variant;
  // A thread keeps a sum for each element of its run, in at most two vectors' worth of registers.
  int width = std::min(reduction_width(program), 2 * kVectorBytes / sum_size(program));
  // Short ragged rows are read an element at a time, rather than by runs left half empty.
  const int64_t row = schedule.inner.front().size;
  if (row % width != 0 && row < 4 * width) width = 1;
  const int64_t depth = count_of(schedule.outer);
  if (depth >= kDeepColumns) pad_rows(schedule, width);
  fit_variant(schedule, program, limits, width);
  variant.runs = reduction_runs(program, width, depth);
  variant.groups_per_unit = roomy_groups_per_unit(program, variant);

  // Groups turn from wide to deep until there are enough of them.
  const int64_t row_runs = ceil_div(count_of(schedule.inner), width);
  int64_t& lanes = schedule.lanes;
  lanes = std::min<int64_t>(power_above(row_runs), limits.threads);
  // They stay a cache line wide, unless the input is so small that only latency counts.
  const int64_t line = width == 1 ? 4 * kLanesPerLine : kLanesPerLine;
  const int64_t min_lanes =
      program.numel() <= 4 * groups_wanted(variant, limits) * limits.threads ? line / 4 : line;
  while (lanes > min_lanes && ceil_div(row_runs, lanes) < groups_wanted(variant, limits) &&
         limits.threads / lanes * variant.runs < depth) {
    lanes /= 2;
  }
  schedule.grid[0] = ceil_div(row_runs, lanes);
  split_across_groups(schedule, depth, limits.threads / lanes * variant.runs, limits);
  return schedule;
}

}  // namespace

Schedule schedule_reduction(const Program& program, const DimOrder& order, const Limits& limits) {
  if (!program.reduced[order.front()]) return schedule_columns(program, order, limits);
  if (auto schedule = schedule_short_rows(program, order, limits)) return *std::move(schedule);
  Schedule schedule = schedule_rows(program, order, limits, /*walked_once=*/true);
  split_across_groups(schedule, count_of(schedule.inner), row_elements_per_trip(schedule), limits);
  return schedule;
}

std::optional<Schedule> schedule_whole_rows(const Program& program, const DimOrder& order,
                                            const Limits& limits) {
  if (!program.reduced[order.front()]) return std::nullopt;
  Schedule schedule = schedule_rows(program, order, limits, /*walked_once=*/false);
  const int64_t trips = ceil_div(count_of(schedule.inner), row_elements_per_trip(schedule));
  const bool idles_device = trips > kTripsWorthSplitting && schedule.grid[0] < limits.compute_units;
  if (trips > limits.max_trips || idles_device) return std::nullopt;
  schedule.chunk = count_of(schedule.inner);
  schedule.groups = schedule.grid[0];
  return schedule;
}

}  // namespace tk
