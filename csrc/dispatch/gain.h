#pragma once

// Where a chain cannot gain, it steps aside. On the CPU that is wherever the tensors are so small
// that they stay in cache anyway.

#include "fuse/recording.h"

namespace tk {

/// Whether to record work whose largest tensor has this size. `explain` records all.
bool may_gain(const Recording& recording, c10::Device device, int64_t bytes);

/// The same for a call, which also may if any of its arguments is pending.
bool may_gain(const Recording& recording, ArgumentList arguments);

/// Counts this thread's answers of yes. Code that gets none runs just as it would with no scope.
uint64_t gains();

}  // namespace tk
