// A group grows from a wanted step back through its sources. It stops at a step that is in memory,
// and at one that does not fit: a sum along other dims than the group's, say, which gets a group of
// its own first. It also stops at the cuts, which the cost model finds in an earlier attempt.

#include "fuse/partition.h"

#include <algorithm>
#include <numeric>

#include "fuse/cuts.h"

namespace tk {
namespace {

// With the operands that Recording lets in, this keeps a kernel's arguments within 4 KiB.
constexpr size_t kMaxOutputs = 6;

// A kernel computes the chain before each of its sums anew. A norm's gradient has this many.
constexpr size_t kMaxSums = 4;

// The dims of a call's program, for each dim of its result.
Axes result_dims(const Call& call) {
  Axes dims;
  for (int dim = 0; dim < std::ssize(call.program.sizes); ++dim) {
    if (call.keeps_reduced_dims || !call.program.reduced[dim]) dims.push_back(dim);
  }
  return dims;
}

// `strides`, which go with `axes`, as strides along a program's dims.
DimVector along_axes(const DimVector& strides, const Axes& axes) {
  DimVector moved;
  for (size_t dim = 0; dim < axes.size(); ++dim) {
    if (axes[dim] == kNoAxis) continue;
    moved.resize(std::max<size_t>(moved.size(), axes[dim] + 1));
    moved[axes[dim]] = strides[dim];
  }
  return moved;
}

class Partitioner {
 public:
  Partitioner(std::span<const Step> steps, Fusible fusible, const std::vector<bool>& cuts)
      : steps_(steps), fusible_(fusible), cuts_(cuts) {
    for (const Step& step : steps) stored_.push_back(!step.call);
  }

  std::vector<Group> run() && {
    for (int step = static_cast<int>(steps_.size()) - 1; step >= 0; --step) {
      if (steps_[step].wanted) store(step);
    }
    return std::move(groups_);
  }

 private:
  [[nodiscard]] const Call& call_of(int step) const { return *steps_[step].call; }

  // Whether a step may be computed in another's group.
  [[nodiscard]] bool joins(int step) const {
    return !stored_[step] && !cuts_[step] && fusible_(call_of(step));
  }

  // The axes of a step that is broadcast against dims with the axes `outer`.
  [[nodiscard]] Axes axes_of(int step, const Axes& outer) const {
    const c10::IntArrayRef sizes = steps_[step].sizes();
    Axes axes(outer.end() - std::min(sizes.size(), outer.size()), outer.end());
    for (size_t dim = 0; dim < axes.size(); ++dim) {
      if (sizes[dim] == 1) axes[dim] = kNoAxis;
    }
    return axes;
  }

  void store(int root) {
    if (stored_[root]) return;
    const Call& call = call_of(root);
    Group group{.program = {.sizes = call.sizes}};
    Axes identity(call.sizes.size());
    std::iota(identity.begin(), identity.end(), 0);
    const Axes axes = axes_of(root, identity);
    add_output(group, compute(group, root, axes, *place(group, root, axes)));

    // Results of the same layout are likely to share inputs.
    for (int other = root - 1; other >= 0 && fusible_(call); --other) {
      if (steps_[other].wanted && call_of(other).device == call.device &&
          call_of(other).sizes == call.sizes && call_of(other).strides == call.strides &&
          group.outputs.size() < kMaxOutputs && joins(other)) {
        if (const auto dims = place(group, other, axes))
          add_output(group, member(group, other, axes, dims));
      }
    }
    for (int index = 0; index < std::ssize(group.members); ++index) {
      if (steps_[group.members[index].step].wanted && group.outputs.size() < kMaxOutputs &&
          is_stored_once(group, group.members[index])) {
        add_output(group, index);
      }
    }
    for (Node& node : group.program.nodes) {
      if (node.kind == Node::Kind::kInput || node.kind == Node::Kind::kOutput) {
        node.operand.strides.resize(group.program.sizes.size());
      }
    }
    for (const int output : group.outputs) stored_[group.members[output].step] = true;
    groups_.push_back(std::move(group));
  }

  // Whether the group visits each of the member's elements once per row, or once in all.
  static bool is_stored_once(const Group& group, const Member& member) {
    const DimMask missing = free_axes(group.program, member.axes);
    return missing.none() || missing == group.program.reduced;
  }

  static DimMask free_axes(const Program& program, const Axes& taken) {
    DimMask free;
    for (int axis = 0; axis < std::ssize(program.sizes); ++axis) {
      free[axis] = program.sizes[axis] > 1 && std::ranges::find(taken, axis) == taken.end();
    }
    return free;
  }

  void add_output(Group& group, int index) {
    const Member& member = group.members[index];
    const auto same_step = [&](int output) { return group.members[output].step == member.step; };
    if (member.loaded || stored_[member.step] || std::ranges::any_of(group.outputs, same_step))
      return;
    const Call& call = call_of(member.step);
    DimVector strides = along_axes(call.strides, member.axes);
    for (int64_t& stride : strides) stride *= element_size(call.dtype);
    group.program.add_output(member.node, {.buffer = member.step, .strides = std::move(strides)});
    group.outputs.push_back(index);
  }

  [[nodiscard]] ScalarType sum_dtype(int step) const {
    const Program& program = call_of(step).program;
    return program.nodes[program.find(Node::Kind::kSum).front()].dtype;
  }

  // The axes of the dims of a step's program, given those of its result; nothing if it cannot join.
  // A sum runs along the axes that its result lacks, or along new ones if it lacks none.
  std::optional<Axes> place(Group& group, int step, const Axes& axes) const {
    const Program& own = call_of(step).program;
    Program& program = group.program;
    Axes dims(own.sizes.size(), kNoAxis);
    const Axes result = result_dims(call_of(step));
    for (size_t dim = 0; dim < result.size(); ++dim) dims[result[dim]] = axes[dim];
    if (own.find(Node::Kind::kSum).empty()) return dims;

    const bool is_new = std::ranges::find(group.sums, step) == group.sums.end();
    if (is_new && !group.sums.empty() &&
        (group.sums.size() == kMaxSums || sum_dtype(step) != sum_dtype(group.sums.front())))
      return std::nullopt;
    DimMask free = free_axes(program, axes);
    if (program.reduced.any() && free != program.reduced) return std::nullopt;
    DimVector sizes = program.sizes;
    const bool grows = free.none();
    size_t axis = 0;
    for (size_t dim = 0; dim < dims.size(); ++dim) {
      if (!own.reduced[dim] || own.sizes[dim] == 1) continue;
      if (grows) {
        free.set(sizes.size());
        sizes.push_back(own.sizes[dim]);
      }
      while (axis < sizes.size() && !free[axis]) ++axis;
      if (axis == sizes.size() || sizes[axis] != own.sizes[dim]) return std::nullopt;
      dims[dim] = static_cast<int>(axis++);
    }
    if ((free >> axis).any()) return std::nullopt;
    program.sizes = std::move(sizes);
    program.reduced = free;
    if (is_new) group.sums.push_back(step);
    return dims;
  }

  // Finds or adds a member. Without `dims` it is loaded.
  int member(Group& group, int step, const Axes& axes, const std::optional<Axes>& dims) {
    const auto found = std::ranges::find_if(group.members, [&](const Member& other) {
      return other.step == step && other.axes == axes;
    });
    if (found != group.members.end()) return static_cast<int>(found - group.members.begin());
    if (dims) return compute(group, step, axes, *dims);
    store(step);
    group.members.push_back({.step = step, .axes = axes, .loaded = true});
    return static_cast<int>(group.members.size()) - 1;
  }

  // Splices the step's program into the group's.
  int compute(Group& group, int step, const Axes& axes, const Axes& dims) {
    const Call& call = call_of(step);
    Member added{.step = step, .axes = axes};
    for (const int source : steps_[step].sources) {
      if (source == Step::kNoSource) {
        added.sources.push_back(source);
        continue;
      }
      const Axes source_axes = axes_of(source, dims);
      const auto source_dims =
          fusible_(call) && joins(source) ? place(group, source, source_axes) : std::nullopt;
      added.sources.push_back(member(group, source, source_axes, source_dims));
    }

    int first_constant = 0;
    for (int earlier = 0; earlier < step; ++earlier)
      first_constant += static_cast<int>(steps_[earlier].constants.size());
    c10::SmallVector<int, 16> renumbered;
    for (Node node : call.program.nodes) {
      for (int& argument : node.arguments) argument = renumbered[argument];
      if (node.kind == Node::Kind::kConstant) node.constant += first_constant;
      if (node.kind == Node::Kind::kOutput) {
        added.node = node.arguments.front();
      } else if (node.kind != Node::Kind::kInput) {
        renumbered.push_back(group.program.add(std::move(node)));
      } else {
        Member& source = group.members[added.sources[node.operand.buffer]];
        if (source.node < 0) {
          node.operand.buffer = source.step;
          node.operand.strides = along_axes(node.operand.strides, dims);
          source.node = group.program.add(std::move(node));
        }
        renumbered.push_back(source.node);
      }
    }
    group.members.push_back(std::move(added));
    return static_cast<int>(group.members.size()) - 1;
  }

  std::span<const Step> steps_;
  Fusible fusible_;
  const std::vector<bool>& cuts_;
  std::vector<bool> stored_;
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Group> partition(std::span<const Step> steps, Fusible fusible) {
  std::vector<bool> cuts(steps.size());
  while (true) {
    std::vector<Group> groups = Partitioner(steps, fusible, cuts).run();
    if (!add_cuts(steps, groups, cuts)) return groups;
  }
}

}  // namespace tk
