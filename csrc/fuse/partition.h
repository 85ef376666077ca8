#pragma once

#include "fuse/step.h"

namespace tk {

/// A step as one cluster sees it. A step that is used with two different broadcasts is two members.
struct Member {
  int step = 0;
  Axes axes;                         ///< Among the dims of the cluster's program.
  bool loaded = false;               ///< Read from memory, rather than computed.
  bool incidental = false;           ///< Computed only because another result of its call is.
  c10::SmallVector<int, 4> sources;  ///< As Step::sources, but of members.
  int node = -1;                     ///< Its value in the cluster's program, once it has one.

  bool operator==(const Member&) const = default;
};

/// Steps that run as one program, whose buffers are numbered as the steps are.
struct Cluster {
  Program program;
  std::vector<Member> members;        ///< Each after its sources.
  c10::SmallVector<int, 2> outputs;   ///< Members.
  c10::SmallVector<int, 2> reducers;  ///< The first steps of the calls that reduce.

  bool operator==(const Cluster&) const = default;
};

/// Whether a call may share a cluster with others.
using Fusible = bool (*)(const Call&);

/// The clusters that store the wanted steps, in an order that they can run in.
std::vector<Cluster> partition(std::span<const Step> steps, Fusible fusible);

}  // namespace tk
