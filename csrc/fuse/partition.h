#pragma once

#include "fuse/step.h"

namespace tk {

/// For each dim of a tensor, the dim of its group's program that it runs along.
using Axes = c10::SmallVector<int, 6>;
constexpr int kNoAxis = -1;  ///< For a dim of size 1.

/// A step as one group sees it. A step that is used with two different broadcasts is two members.
struct Member {
  int step = 0;
  Axes axes;
  bool loaded = false;               ///< Read from memory, rather than computed.
  c10::SmallVector<int, 4> sources;  ///< As Step::sources, but of members.
  int node = -1;                     ///< Its value in the group's program, once it has one.

  bool operator==(const Member&) const = default;
};

/// Steps that run as one program, whose buffers are numbered as the steps are.
struct Group {
  Program program;
  std::vector<Member> members;       ///< Each after its sources.
  c10::SmallVector<int, 2> outputs;  ///< Members.
  c10::SmallVector<int, 2> sums;     ///< Steps.

  bool operator==(const Group&) const = default;
};

/// Whether a call may share a group with others.
using Fusible = bool (*)(const Call&);

/// The groups that store the wanted steps, in an order that they can run in.
std::vector<Group> partition(std::span<const Step> steps, Fusible fusible);

}  // namespace tk
