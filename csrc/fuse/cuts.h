#pragma once

#include "fuse/cluster.h"

namespace tk {

/// What it takes to compute an element of a step from its sources, in plain operators.
int cost_of(const Step& step);

/// A contraction cannot share a kernel with a reduction that follows it. Marks in `cuts` where its
/// epilogue ends, so that the reduction can have all the rest.
void cut_after_contractions(Steps steps, std::vector<bool>& cuts);

/// The fuser's cost model. Marks in `cuts` the steps that these clusters compute so often that they
/// had better be stored once and loaded. Returns whether it found any more.
bool add_cuts(Steps steps, std::span<const Cluster> clusters, std::vector<bool>& cuts);

}  // namespace tk
