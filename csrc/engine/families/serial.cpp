#include "engine/access.h"
#include "engine/families/families.h"

namespace tk {
namespace {

// Each term in flight holds its keys and addresses too, in about ten registers.
constexpr int kTermsInFlight = 4;

}  // namespace

Schedule schedule_serial(const Program& program, const Limits& limits) {
  const DimOrder order = writing_order(program);
  Schedule schedule{.variant = {.family = "serial"},
                    .inner = make_space(program, select(program, order, /*reduced=*/true)),
                    .outer = make_space(program, select(program, order, /*reduced=*/false))};
  Variant& variant = schedule.variant;
  fit_variant(schedule, program, limits, 1);
  variant.outer_rank = std::max(variant.outer_rank, kLocatedRank);
  variant.runs = kTermsInFlight;
  variant.groups_per_unit = 2;
  schedule.groups = ceil_div(count_of(schedule.outer), variant.threads);
  return schedule;
}

}  // namespace tk
