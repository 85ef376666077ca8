#pragma once

#include "fuse/cluster.h"

namespace tk {

/// What it takes to compute an element of a step from its sources, in plain operators.
int cost_of(const Step& step);

/// The fuser's cost model. Marks in `cuts` the steps that these clusters compute so often that they
/// had better be stored once and loaded. Returns whether it found any more.
bool add_cuts(Steps steps, std::span<const Cluster> clusters, std::vector<bool>& cuts);

}  // namespace tk
