#include <algorithm>

#include "engine/access.h"
#include "engine/families/segments.h"
#include "engine/stages.h"

namespace tk {
namespace {

// Rows side by side, where they lie so in memory: a cache line of words.
constexpr int64_t kRowsAcross = kLineBytes / 4;

// A split row is read twice, and takes two more launches. Those cost about as much as this many
// turns of a loop that waits on memory.
constexpr int64_t kTurnsWorthScanningApart = 8;

// Groups wait at barriers, so it takes this many on each compute unit to keep memory busy.
constexpr int64_t kSectionsPerUnit = 4;

Schedule schedule_splits(std::string_view family, const Program& program, const ScanSplit& split,
                         int64_t set_bytes, const Limits& limits) {
  Schedule schedule = schedule_segments(family, program, Stages(program.nodes).tally_words(),
                                        split.segment, split.count, split.across, limits);
  schedule.variant.defines.push_back({"TALLIES", 1});
  schedule.pass("terms_per_split", split.terms);
  schedule.pass("split_bytes", set_bytes);
  return schedule;
}

}  // namespace

ScanSplit split_scan(const Program& program, const Limits& limits) {
  const int64_t slots = slots_for(Stages(program.nodes).tally_words(), limits);
  const int64_t length = program.reduced_numel();
  const int64_t rows = program.numel() / length;
  ScanSplit split{.segment = fitting_segment(program, slots, limits),
                  .across = lies_across_rows(program)};
  if (split.across) {
    const int64_t side_by_side =
        std::min({power_above(rows), kRowsAcross, int64_t{limits.threads}});
    split.segment = std::min(split.segment, slots / side_by_side);
  }
  const int64_t turns = ceil_div(length, split.segment);
  const int64_t groups = ceil_div(rows, slots / split.segment);
  int64_t count = ceil_div(turns, limits.max_turns);
  if (turns > kTurnsWorthScanningApart && groups < limits.compute_units)
    count = std::max(count, std::min(turns, kSectionsPerUnit * limits.compute_units / groups));
  split.terms = ceil_div(turns, count) * split.segment;
  split.count = ceil_div(length, split.terms);
  return split;
}

Schedule schedule_scan(const Program& program, const ScanSplit& split, int64_t set_bytes,
                       const Limits& limits) {
  Schedule schedule = schedule_splits("scan", program, split, set_bytes, limits);
  const auto sources = static_cast<int>(std::ranges::count_if(program.nodes, &Node::is_source));
  schedule.variant.defines.push_back({"SEED", split.count > 1 ? sources - 1 : -1});
  return schedule;
}

Schedule schedule_scan_totals(const Program& program, const ScanSplit& split,
                              const Limits& limits) {
  Schedule schedule = schedule_splits("scan_totals", program, split, split_bytes(program), limits);
  schedule.splits = split.count;
  schedule.variant.shared_words /= schedule.variant.runs;
  return schedule;
}

}  // namespace tk
