// A cluster grows from a wanted step back through its sources. It stops at a step that is in
// memory, and at one that does not fit: a reduction along other dims than the cluster's, say, which
// gets a cluster of its own first. It also stops at the cuts, which the cost model finds in an
// earlier attempt.

#include "fuse/partition.h"

#include <algorithm>
#include <numeric>

#include "fuse/cuts.h"

namespace tk {
namespace {

// With the operands that Recording lets in, this keeps a kernel's arguments within 4 KiB.
constexpr size_t kMaxOutputs = 6;

// A kernel computes the chain before each of its stages anew. A norm's gradient has this many sums.
constexpr size_t kMaxReducers = 4;

// Where dims that lie at `inner` among a program's are, if the program's lie at `outer`.
Axes through(const Axes& inner, const Axes& outer) {
  Axes axes;
  for (const int axis : inner) axes.push_back(outer[axis]);
  return axes;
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

  std::vector<Cluster> run() && {
    for (int step = static_cast<int>(steps_.size()) - 1; step >= 0; --step) {
      if (steps_[step].wanted) store(step);
    }
    return std::move(clusters_);
  }

 private:
  [[nodiscard]] const Call& call_of(int step) const { return *steps_[step].call; }

  // Whether a step may be computed in another's cluster.
  [[nodiscard]] bool joins(int step) const {
    return !stored_[step] && !cuts_[step] && fusible_(call_of(step));
  }

  // A step's dims of size 1 are broadcast, whatever they lie along.
  [[nodiscard]] Axes axes_of(int step, Axes axes) const {
    const c10::IntArrayRef sizes = steps_[step].sizes();
    for (size_t dim = 0; dim < axes.size(); ++dim) {
      if (sizes[dim] == 1) axes[dim] = kNoAxis;
    }
    return axes;
  }

  void store(int root) {
    if (stored_[root]) return;
    const Call& call = call_of(root);
    const Result& result = steps_[root].result();
    Cluster cluster{.program = {.sizes = result.sizes}};
    Axes identity(result.sizes.size());
    std::ranges::iota(identity, 0);
    const Axes axes = axes_of(root, identity);
    add_output(cluster, compute(cluster, root, *place(cluster, root, axes)));

    // Results of the same layout are likely to share inputs.
    for (int other = root - 1; other >= 0 && fusible_(call); --other) {
      if (steps_[other].wanted && call_of(other).device == call.device &&
          steps_[other].result().sizes == result.sizes &&
          steps_[other].result().strides == result.strides &&
          cluster.outputs.size() < kMaxOutputs && joins(other)) {
        if (const auto dims = place(cluster, other, axes))
          add_output(cluster, member(cluster, other, axes, dims));
      }
    }
    for (int index = 0; index < std::ssize(cluster.members); ++index) {
      if (steps_[cluster.members[index].step].wanted && cluster.outputs.size() < kMaxOutputs &&
          is_stored_once(cluster, cluster.members[index])) {
        add_output(cluster, index);
      }
    }
    for (Node& node : cluster.program.nodes) {
      if (node.has_operand()) node.operand.strides.resize(cluster.program.sizes.size());
    }
    for (const int output : cluster.outputs) stored_[cluster.members[output].step] = true;
    clusters_.push_back(std::move(cluster));
  }

  // Whether the cluster visits each of the member's elements once per row, or once in all.
  static bool is_stored_once(const Cluster& cluster, const Member& member) {
    const DimMask missing = free_axes(cluster.program, member.axes);
    return missing.none() || missing == cluster.program.reduced;
  }

  static DimMask free_axes(const Program& program, const Axes& taken) {
    DimMask free;
    for (int axis = 0; axis < std::ssize(program.sizes); ++axis) {
      free[axis] = program.sizes[axis] > 1 && std::ranges::find(taken, axis) == taken.end();
    }
    return free;
  }

  void add_output(Cluster& cluster, int index) {
    const Member& member = cluster.members[index];
    const auto same_step = [&](int output) { return cluster.members[output].step == member.step; };
    if (member.loaded || stored_[member.step] || std::ranges::any_of(cluster.outputs, same_step))
      return;
    const Result& result = steps_[member.step].result();
    DimVector strides = along_axes(result.strides, member.axes);
    for (int64_t& stride : strides) stride *= element_size(result.dtype);
    cluster.program.add_output(member.node, {.buffer = member.step, .strides = std::move(strides)});
    cluster.outputs.push_back(index);
  }

  // The axes of the dims of a step's program, given those of its result; nothing if it cannot join.
  std::optional<Axes> place(Cluster& cluster, int step, const Axes& axes) const {
    const Program& own = call_of(step).program();
    Axes dims(own.sizes.size(), kNoAxis);
    const Axes& result = *steps_[step].result().axes;
    for (size_t dim = 0; dim < result.size(); ++dim) dims[result[dim]] = axes[dim];
    if (own.reduced_numel() == 1) return dims;

    const int first = step - steps_[step].number;
    const bool is_new = std::ranges::find(cluster.reducers, first) == cluster.reducers.end();
    // A contraction's kernel forms no other total.
    const auto contracts = [&](int other) {
      return steps_[other].call && call_of(other).contracts;
    };
    const bool is_alone = contracts(step) || std::ranges::any_of(cluster.reducers, contracts);
    if ((is_new && cluster.reducers.size() >= (is_alone ? 1 : kMaxReducers)) ||
        (contracts(step) && free_axes(cluster.program, dims).any()) ||
        !place_rows(cluster.program, own, dims))
      return std::nullopt;
    if (is_new) cluster.reducers.push_back(first);
    return dims;
  }

  // Makes the rows of `own` those of `program`, if they can be, and completes `dims`. Rows run
  // along the result's own axes, as in a softmax; or else along those that it lacks, or along new
  // ones.
  static bool place_rows(Program& program, const Program& own, Axes& dims) {
    DimVector sizes = program.sizes;
    const DimMask free = free_axes(program, dims);
    DimMask rows;
    bool takes_free = false;
    size_t axis = 0;
    for (size_t dim = 0; dim < dims.size(); ++dim) {
      if (!own.reduced[dim] || own.sizes[dim] == 1) continue;
      if (dims[dim] == kNoAxis && free.none()) {
        dims[dim] = static_cast<int>(sizes.size());
        sizes.push_back(own.sizes[dim]);
      } else if (dims[dim] == kNoAxis) {
        while (axis < sizes.size() && !free[axis]) ++axis;
        if (axis == sizes.size() || sizes[axis] != own.sizes[dim]) return false;
        dims[dim] = static_cast<int>(axis++);
        takes_free = true;
      }
      rows.set(dims[dim]);
    }
    // Along any other axis that the result lacks, each row would be reduced again and again.
    if ((takes_free ? free != rows : free.any()) ||
        (program.reduced.any() && program.reduced != rows))
      return false;
    program.sizes = std::move(sizes);
    program.reduced = rows;
    return true;
  }

  // Finds or adds a member. Without `dims` it is loaded.
  int member(Cluster& cluster, int step, const Axes& axes, const std::optional<Axes>& dims) {
    const auto found = std::ranges::find_if(cluster.members, [&](const Member& other) {
      return other.step == step && other.axes == axes;
    });
    if (found != cluster.members.end()) return static_cast<int>(found - cluster.members.begin());
    return dims ? compute(cluster, step, *dims) : loaded_member(cluster, step, axes);
  }

  int loaded_member(Cluster& cluster, int step, const Axes& axes) {
    store(step);
    cluster.members.push_back({.step = step, .axes = axes, .loaded = true});
    return static_cast<int>(cluster.members.size()) - 1;
  }

  // As Step::sources, but of members.
  c10::SmallVector<int, 4> members_read(Cluster& cluster, int step, const Axes& dims) {
    const Call& call = call_of(step);
    c10::SmallVector<int, 4> sources;
    for (const int source : steps_[step].sources) {
      if (source == Step::kNoSource) {
        sources.push_back(source);
        continue;
      }
      if (call.contracts) {
        sources.push_back(loaded_member(cluster, source, {}));
        continue;
      }
      const Axes axes = axes_of(source, through(call.readings[sources.size()].axes, dims));
      const auto source_dims =
          fusible_(call) && joins(source) ? place(cluster, source, axes) : std::nullopt;
      sources.push_back(member(cluster, source, axes, source_dims));
    }
    return sources;
  }

  // Splices the step's program into the cluster's. Each of its results becomes a member.
  int compute(Cluster& cluster, int step, const Axes& dims) {
    const Call& call = call_of(step);
    const c10::SmallVector<int, 4> sources = members_read(cluster, step, dims);
    int first_constant = 0;
    for (int earlier = 0; earlier < step; ++earlier)
      first_constant += static_cast<int>(steps_[earlier].constants.size());
    c10::SmallVector<int, 16> renumbered;
    int asked = 0;
    for (Node node : call.program().nodes) {
      for (int& argument : node.arguments) argument = renumbered[argument];
      if (node.kind == Node::Kind::kConstant) node.constant += first_constant;
      if (node.is_source()) node.operand.strides = along_axes(node.operand.strides, dims);
      if (node.kind == Node::Kind::kOutput) {
        const int other =
            step - steps_[step].number + node.operand.buffer - static_cast<int>(sources.size());
        renumbered.push_back(node.arguments.front());
        if (!steps_[other].call) continue;
        if (other == step) asked = static_cast<int>(cluster.members.size());
        cluster.members.push_back(
            {.step = other,
             .axes = axes_of(other, through(*steps_[other].result().axes, dims)),
             .incidental = other != step,
             .sources = sources,
             .node = renumbered.back()});
      } else if (call.contracts && node.is_source() && node.operand.buffer >= 0) {
        node.operand.buffer = cluster.members[sources[node.operand.buffer]].step;
        renumbered.push_back(cluster.program.add(std::move(node)));
      } else if (node.kind == Node::Kind::kInput) {
        Member& source = cluster.members[sources[node.operand.buffer]];
        node.operand.buffer = source.step;
        if (source.node < 0) source.node = cluster.program.add(std::move(node));
        renumbered.push_back(source.node);
      } else if (const auto known = std::ranges::find(cluster.program.nodes, node);
                 node.is_source() && known != cluster.program.nodes.end()) {
        // An index takes room among the arguments as an input does, but Recording counts none.
        renumbered.push_back(static_cast<int>(known - cluster.program.nodes.begin()));
      } else {
        renumbered.push_back(cluster.program.add(std::move(node)));
      }
    }
    return asked;
  }

  std::span<const Step> steps_;
  Fusible fusible_;
  const std::vector<bool>& cuts_;
  std::vector<bool> stored_;
  std::vector<Cluster> clusters_;
};

}  // namespace

std::vector<Cluster> partition(std::span<const Step> steps, Fusible fusible) {
  std::vector<bool> cuts(steps.size());
  while (true) {
    std::vector<Cluster> clusters = Partitioner(steps, fusible, cuts).run();
    if (!add_cuts(steps, clusters, cuts)) return clusters;
  }
}

}  // namespace tk
