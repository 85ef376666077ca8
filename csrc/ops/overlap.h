#pragma once

#include "ops/table.h"

namespace tk {

/// Whether each index has an element of its own, as far as a quick test can tell.
bool has_distinct_elements(const at::Tensor& tensor);

/// Makes it safe to write one of an overload's outputs while its inputs are read in any order.
/// Raises where PyTorch does; where PyTorch misses an overlap, replaces the input by a copy.
/// Returns whether it replaced any. `resizes` says that the output may yet grow within its storage.
bool separate_inputs(const Overload& overload, std::span<c10::IValue> arguments,
                     const at::Tensor& output, bool resizes);

/// Whether an in-place call would read elements that it also writes from another index, as on the
/// result of `unfold`, in a way that PyTorch does not refuse.
bool updates_overlapping_self(const Overload& overload, std::span<const c10::IValue> arguments);

}  // namespace tk
