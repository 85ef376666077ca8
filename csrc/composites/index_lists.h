#pragma once

// The indices of `x[i, mask]` may be masks, and may be on the CPU. Meanings take neither.

#include "ops/table.h"

namespace tk {

/// Whether the overload's second argument is such a list.
bool takes_index_list(const Overload& overload);

/// Carries out a call that puts one value under one mask, which needs no indices. False for any
/// other.
bool fill_under_mask(const Overload& overload, c10::Stack& stack);

/// Replaces masks by the indices of their true elements, and moves indices from the CPU to the
/// indexed tensor's device. Kernels check every index, so the argument `unsafe` is free to tell the
/// meaning something else: that the indices all come from masks, and so never repeat.
void resolve_index_list(const Overload& overload, c10::Stack& stack);

}  // namespace tk
