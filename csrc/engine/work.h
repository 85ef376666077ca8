#pragma once

#include <optional>

#include "engine/schedule.h"

namespace tk {

/// A rough count of the instructions that a program takes over all its elements, in which loads and
/// stores count for the time that they wait. See Limits::max_work.
int64_t work_of(const Program& program);

/// The dim to halve if the program is too much work for one launch. `order` is how it is walked.
std::optional<size_t> overworked_dim(const Program& program, const DimOrder& order,
                                     const Limits& limits);

}  // namespace tk
