#pragma once

// Tensors that a chain puts together from parts. Each function takes a call's arguments from the
// stack and leaves its results there; or else returns false, and leaves the stack as it was.

#include "fuse/recording.h"

namespace tk {

/// A view operator, on a tensor that is pending.
bool view_pending(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack& stack);

/// `empty` or `empty_strided`. Writes to the result are then writes to a pending one.
bool make_blank(const c10::OperatorHandle& op, Recording& recording, c10::Stack& stack);

/// `cat`, as copies to the slices of a blank.
bool join_parts(const Call& call, Recording& recording, c10::Stack& stack);

/// A sum on the CPU whose rows are too long for a slab, as a sum of short stretches of them, which
/// joins the chain, and then a sum of those.
bool sum_in_stages(const Call& call, c10::Stack& stack);

}  // namespace tk
