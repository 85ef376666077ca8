#pragma once

#include <array>
#include <optional>

#include "engine/schedule.h"

namespace tk {

/// Whether a kernel's 32-bit offsets reach all of each operand.
bool operands_fit(const Program& program, const Limits& limits);

/// The dim to halve if the program is beyond a kernel's 32-bit offsets.
std::optional<size_t> oversized_dim(const Program& program, const Limits& limits);

/// The dim to halve if the program is too much for one launch, in that way or in its work.
std::optional<size_t> dim_to_cut(const Program& program, const DimOrder& order,
                                 const Limits& limits);

std::array<Program, 2> halves(const Program& program, size_t dim);

}  // namespace tk
