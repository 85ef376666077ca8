#pragma once

// A family is a way to cover a program with threads. Its scheduler is in this folder, and its
// kernel in kernels/families under the same name. Only those two know its parameters.

#include "engine/schedule.h"

namespace tk {

struct Contraction;
struct Tiling;

/// A row or a column is located only once, so one kernel may as well serve every space up to this
/// rank.
constexpr int kLocatedRank = 2;

/// The order of the last output. A program that only stores is walked with its last dim fastest.
DimOrder writing_order(const Program& program);

/// For a program without reductions, whose outputs lie alike in memory.
Schedule schedule_map(const Program& program, const Limits& limits);

/// Gives nothing unless an input is transposed, and tiles would be well filled.
std::optional<Schedule> schedule_tile(const Program& program, const Limits& limits);

/// For a program whose scans start afresh, and whose rows are short.
Schedule schedule_serial(const Program& program, const Limits& limits);

/// For a program with one stage, and one element per row in each output.
Schedule schedule_reduction(const Program& program, const DimOrder& order, const Limits& limits);

/// For the same. Gives nothing unless its rows are short, and loaded from computed addresses.
std::optional<Schedule> schedule_window(const Program& program, const Limits& limits);

/// The splits that keep a thread's share of a contraction's sum within Limits::max_turns.
int64_t least_splits(const Contraction& contraction, const Limits& limits);

/// With several splits, the contraction's outputs must be a set of a Handover.
Schedule schedule_contraction(const Contraction& contraction, const Tiling& tiling,
                              const Limits& limits);

/// The dims to reduce in a pass of their own, if all at once would read memory in scraps.
std::optional<DimMask> dims_to_reduce_first(const Program& program, const DimOrder& order,
                                            const Limits& limits);

/// For any program with reductions. Gives nothing unless a group can take whole rows at a good
/// pace.
std::optional<Schedule> schedule_unsplit(const Program& program, const DimOrder& order,
                                         const Limits& limits);

}  // namespace tk
