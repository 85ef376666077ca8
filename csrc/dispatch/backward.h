#pragma once

// tkops has no gradient formulas. It has PyTorch's own run inside a scope, so they follow the
// installed version in every tie.

#include "ops/call.h"

namespace tk {

/// Has the nodes that autograd made for these results run in a scope: those whose sequence numbers
/// are `first` or more. If `across`, the chain goes on from one such node to the next.
void fuse_backward(ArgumentList results, uint64_t first, bool across);

/// Puts a copy in the place of each pending tensor, for autograd to save. What it alone holds can
/// then be told from what others do.
void offer_doubles(std::span<c10::IValue> arguments);

}  // namespace tk
