#include <algorithm>

#include "engine/access.h"
#include "engine/families/families.h"

namespace tk {
namespace {

// Loads that a thread should have in flight. With 2,048 threads on a multiprocessor, two vectors
// each cover the latency of HBM.
constexpr int kBytesInFlight = 32;
constexpr int kMaxRuns = 8;

// A costly program hides latency behind arithmetic, and more copies of it only compile slower.
constexpr int kCostlyElements = 8;

// Each load at a computed address holds registers for that too. A bicubic blend has this many.
constexpr int kMaxLoads = 16;

// One kernel serves all small inputs whose dims do not merge, up to this many.
constexpr int kSmallRank = 4;

int map_runs(const Program& program, int width) {
  int widest = 1;
  for (const Node* operand : program.operands()) {
    if (program.is_streamed(*operand)) widest = std::max(widest, element_size(operand->dtype));
  }
  const int runs =
      std::clamp(kBytesInFlight / (widest * width), 1, width > 1 ? kMaxRuns / 2 : kMaxRuns);
  if (const int loads = static_cast<int>(program.find(Node::Kind::kLoad).size()); loads > 1)
    return std::clamp(kMaxLoads / loads, 1, runs);
  return program.costly() ? std::min(runs, std::max(1, kCostlyElements / width)) : runs;
}

}  // namespace

DimOrder writing_order(const Program& program) {
  DimOrder order = order_of(program, program.main_operand());
  if (!program.has(Node::Kind::kOutput)) std::ranges::sort(order, std::greater{});
  return order;
}

Schedule schedule_map(const Program& program, const Limits& limits) {
  Schedule schedule{.variant = {.family = "map"},
                    .inner = make_space(program, writing_order(program))};
  Variant& variant = schedule.variant;
  if (is_small(program, limits)) {
    fit_variant(schedule, program, limits, 1);
    forget_layout(variant, variant.inner_rank > 1 ? kSmallRank : 1);
  } else {
    int width =
        coalescing_width(program, schedule.inner, natural_width(program, program.operands()));
    // Half a vector that stays within a row beats locating each element.
    if (schedule.inner.size() > 1 && schedule.inner.front().size * 2 == width) width /= 2;
    fit_variant_to_outputs(schedule, program, limits, width, RowEnds::kEither);
    variant.runs = map_runs(program, variant.width);
    // A flat kernel loses nothing by checking for the end, and then one serves every length.
    variant.ragged |= variant.inner_rank == 1;
  }
  variant.outer_rank = 0;
  variant.defines = {
      {"LOADS_FIRST", program.has(Node::Kind::kLoad) && !program.has(Node::Kind::kStore) ? 1 : 0}};
  schedule.groups = ceil_div(count_of(schedule.inner), variant.group_elements());
  return schedule;
}

}  // namespace tk
