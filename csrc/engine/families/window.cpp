#include "engine/families/reduction.h"

namespace tk {
namespace {

// A longer window is better shared among threads. This is an 11 x 11 one.
constexpr int64_t kMaxTerms = 128;

// Windows that a thread has in flight.
constexpr int kWindows = 4;

}  // namespace

std::optional<Schedule> schedule_window(const Program& program, const Limits& limits) {
  if (!program.has(Node::Kind::kLoad) || program.reduced_numel() > kMaxTerms) return std::nullopt;
  const DimOrder order = writing_order(program);
  Schedule schedule{.variant = {.family = "window"},
                    .inner = make_space(program, select(program, order, false)),
                    .outer = make_space(program, select(program, order, true))};
  const int64_t rows = count_of(schedule.inner);
  if (rows < program.reduced_numel()) return std::nullopt;
  fit_variant(schedule, program, limits, 1);
  share_tallies(schedule.variant, program, 1);
  const bool are_many =
      rows >= int64_t{kWindows} * kWindows * limits.compute_units * limits.threads;
  schedule.variant.runs = are_many && !program.costly() ? kWindows : 1;
  schedule.groups = ceil_div(rows, schedule.variant.group_elements());
  return schedule;
}

}  // namespace tk
