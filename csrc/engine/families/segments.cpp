#include "engine/families/segments.h"

#include <algorithm>

#include "engine/access.h"
#include "engine/families/families.h"

namespace tk {
namespace {

// A thread's neighbouring slots, which it scans or sorts in registers. With more, two-word keys
// would take so many registers that few groups fit on a compute unit.
constexpr int64_t kMaxSlotsPerThread = 8;

// The reduced dims, last first.
DimOrder row_order(const Program& program) {
  DimOrder order;
  for (size_t dim = program.sizes.size(); dim-- > 0;) {
    if (program.reduced[dim] && program.sizes[dim] > 1) order.push_back(dim);
  }
  return order;
}

}  // namespace

int64_t slots_for(int words, const Limits& limits) {
  const auto room = static_cast<int64_t>(std::bit_floor(limits.shared_bytes / (4U * words)));
  return std::min(room, kMaxSlotsPerThread * limits.threads);
}

int64_t fitting_segment(const Program& program, int64_t slots, const Limits& limits) {
  return std::clamp(power_above(program.reduced_numel()), slots / limits.threads, slots);
}

bool lies_across_rows(const Program& program) {
  return !program.reduced[reading_order(program).front()];
}

Schedule schedule_segments(std::string_view family, const Program& program, int words,
                           int64_t segment, int64_t splits, bool across, const Limits& limits) {
  Schedule schedule{.variant = {.family = family},
                    .inner = make_space(program, row_order(program)),
                    .outer = make_space(program, select(program, reading_order(program), false))};
  Variant& variant = schedule.variant;
  fit_variant(schedule, program, limits, 1);
  forget_layout(variant, 1);
  variant.outer_rank = std::max(variant.outer_rank, kLocatedRank);
  const int64_t slots = slots_for(words, limits);
  variant.runs = static_cast<int>(slots / limits.threads);
  variant.shared_words = static_cast<int>(slots) * words;
  variant.defines = {{"RUN_BITS", bits_in(variant.runs)}};
  variant.groups_per_unit = roomy_groups_per_unit(program, variant, variant.runs * words);

  const int64_t rows_per_group = slots / segment;
  const int64_t groups_per_split = ceil_div(count_of(schedule.outer), rows_per_group);
  schedule.groups = groups_per_split * splits;
  schedule.pass("segment_bits", bits_in(segment));
  schedule.pass("lane_bits", across ? bits_in(rows_per_group) : 0);
  schedule.pass_divisor("groups_per_split", groups_per_split);
  return schedule;
}

}  // namespace tk
