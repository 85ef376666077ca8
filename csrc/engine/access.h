#pragma once

#include <span>

#include "engine/schedule.h"

namespace tk {

/// A cache line. Memory is read at its full pace only in stretches at least this long.
constexpr int64_t kLineBytes = 128;

/// The run that gives the widest of `operands`, which are the program's, whole vectors.
int natural_width(const Program& program, std::span<const Node* const> operands);

/// `width`, or less where runs that long would spread a warp's loads too thinly over memory.
int coalescing_width(const Program& program, const Space& inner, int width);

/// See Variant::lead.
struct Lead {
  const Node* operand;
  size_t index;
};

/// How runs of `width` along `inner` lie in the operand numbered `index`.
Mode choose_mode(const Node& operand, size_t index, const Space& inner, const Space& outer,
                 int width, const std::optional<Lead>& lead = {});

/// Has each row of the inner space start a run, and as far into it as aligns the runs of the
/// operand numbered `lead`. Does nothing if rows are made of such runs already.
void align_rows(Schedule& schedule, const Program& program, std::optional<size_t> lead, int width);

/// What to set Variant::groups_per_unit to, for a kernel that should have all its loads in flight
/// while it keeps `held` words of its own.
int roomy_groups_per_unit(const Program& program, const Variant& variant, int held = 0);

/// Sets the variant's width, and what follows from it and from the schedule's spaces.
void fit_variant(Schedule& schedule, const Program& program, const Limits& limits, int width);

/// Lets one kernel serve every inner space up to this rank, at the cost of locating each operand in
/// full. Not for ragged runs.
void forget_layout(Variant& variant, int inner_rank);

/// What a family's kernel can do where a row does not end with a run.
enum class RowEnds : uint8_t { kRagged, kPadded, kEither };

/// As fit_variant(), but pads and skews rows, or narrows runs, until every per-element output is
/// stored in vectors.
void fit_variant_to_outputs(Schedule& schedule, const Program& program, const Limits& limits,
                            int width, RowEnds ends);

/// A whole input this small is bound by latency, and takes a kernel that serves any layout.
inline bool is_small(const Program& program, const Limits& limits) {
  return program.numel() <= int64_t{limits.compute_units} * limits.threads;
}

}  // namespace tk
