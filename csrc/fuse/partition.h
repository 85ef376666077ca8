#pragma once

#include "fuse/cluster.h"

namespace tk {

struct Partition {
  std::vector<Cluster> clusters;  ///< In an order that they can run in.
  /// For each step, whether it is an update that is stored in memory of its own, and copied last.
  std::vector<bool> staged;
  bool reached_limit = false;  ///< A cluster would have been too large.

  bool operator==(const Partition&) const = default;
};

/// The clusters that store the wanted steps. Each step's index must be its place among `steps`.
Partition partition(Steps steps);

/// Whether `update` is to be written to the storage that `input` is in.
inline bool overwrites(const Step& update, const Step& input) {
  return update.wanted && update.is_update() && input.is_input() &&
         update.input->hold == input.input->hold;
}

}  // namespace tk
