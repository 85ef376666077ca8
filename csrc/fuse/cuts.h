#pragma once

#include "fuse/partition.h"

namespace tk {

/// The fuser's cost model. Marks in `cuts` the steps that these clusters compute so often that they
/// had better be stored once and loaded. Returns whether it found any more.
bool add_cuts(std::span<const Step> steps, std::span<const Cluster> clusters,
              std::vector<bool>& cuts);

}  // namespace tk
