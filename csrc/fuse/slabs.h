#pragma once

#include "fuse/cluster.h"

namespace tk {

/// A few float slabs of this size fit in a core's L2 cache, and each outweighs the cost of a call.
/// It is also the most that ATen's elementwise kernels leave to one thread.
constexpr int64_t kSlabElements = 1 << 15;

/// ATen's vector loops take at most this many elements a turn, and leave the rest to scalar code,
/// which may round in another way.
constexpr int64_t kVectorLoop = 64;

/// Runs a cluster on the CPU: ATen's own kernels, over slabs that stay in cache, on all threads.
/// `addresses` are those of its buffers.
void run_in_slabs(const Cluster& cluster, Steps steps, std::span<const void* const> addresses);

}  // namespace tk
