#pragma once

#include <span>

#include "engine/schedule.h"

namespace tk {

/// The run that gives the widest of `operands` whole vectors.
int natural_width(std::span<const Node* const> operands);

/// How runs of `width` along `inner` lie in the operand numbered `index`.
Mode choose_mode(const Node& operand, size_t index, const Space& inner, const Space& outer,
                 int width);

/// Has each row of the inner space start a run, if its rows are ragged and long enough to bear it.
/// Returns whether it did.
bool pad_rows(Schedule& schedule, int width);

/// What to set Variant::groups_per_unit to, for a kernel that should have all its loads in flight.
int roomy_groups_per_unit(const Program& program, const Variant& variant);

/// Sets the variant's width, and what follows from it and from the schedule's spaces.
void fit_variant(Schedule& schedule, const Program& program, const Limits& limits, int width);

/// As fit_variant(), but pads rows or narrows runs until every per-element output is stored in
/// vectors.
void fit_variant_to_outputs(Schedule& schedule, const Program& program, const Limits& limits,
                            int width);

/// A whole input this small is bound by latency, and takes a kernel that serves any layout.
inline bool is_small(const Program& program, const Limits& limits) {
  return program.numel() <= int64_t{limits.compute_units} * limits.threads;
}

}  // namespace tk
