#pragma once

#include "fuse/partition.h"

namespace tk {

/// Whether a call gives the same elements in slabs as it does whole. True of any call on a GPU.
bool fits_slabs(const Call& call);

/// Whether ATen's CPU kernel is sure to give the call's result at any later time: it raises
/// nothing, whatever the values, and can be kept from following the default dtype.
bool can_run_later(Call& call, ArgumentList arguments);

/// Runs a cluster on the CPU: ATen's own kernels, over slabs that stay in cache, on all threads.
/// Gives memory to the storage of each output.
void run_in_slabs(const Cluster& cluster, std::span<const Step> steps);

}  // namespace tk
