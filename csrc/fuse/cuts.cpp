// A step's cone is the step and all that is computed with it. Where a step's readers part ways, or
// broadcast it, its cone is computed more than once. Each such place may waste only a fixed amount,
// so fused work is linear in the unfused.

#include "fuse/cuts.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace tk {
namespace {

// Storing a value and loading it costs about as much as this many plain operators.
constexpr int kStoreCost = 4;

// That is, beside loading the sources again. If they are all small, it takes this many.
constexpr int kStoreCostOfSmallSources = 32;

// A function that takes dozens of instructions.
constexpr int kCostlyCost = 3;

// What is broadcast is small, so a kernel of its own costs a launch and saves no traffic. Only
// arithmetic beyond this would slow a kernel that is bound by memory.
constexpr int kBroadcastCost = 12;

// A costly function of this many elements takes a small GPU longer than a launch.
constexpr int64_t kElementsPerLaunch = 1 << 17;

// Shares of a step's elements do not add up exactly.
constexpr double kRounding = 1e-6;

struct Use {
  double times = 0;              // that the step is computed, broadcasts aside
  double readers_times = 0;      // the most that any of its readers is
  int64_t broadcast_to = 0;      // the largest cluster that repeats it, in elements
  bool is_edge = false;          // and a reader is repeated less
  bool streams = false;          // it loads something as large as itself
  std::set<int> joined_sources;  // those computed with it
};

// How often a cluster computes each element of a member. What follows from a row's totals alone is
// worked out once for the row.
int64_t repeats(const Cluster& cluster, const Member& member) {
  const Program& program = cluster.program;
  const bool per_row = program.per_row({.operand = {.strides = member.place.strides}});
  return program.numel() / cluster.count(member.place) / (per_row ? program.reduced_numel() : 1);
}

std::vector<Use> uses_in(Steps steps, std::span<const Cluster> clusters) {
  std::vector<Use> uses(steps.size());
  for (const Cluster& cluster : clusters) {
    for (const Member& member : cluster.members) {
      if (member.loaded || steps[member.step]->call() == nullptr) continue;
      Use& use = uses[member.step];
      use.times += static_cast<double>(cluster.count(member.place)) /
                   static_cast<double>(steps[member.step]->layout.numel());
      if (repeats(cluster, member) > 1)
        use.broadcast_to = std::max(use.broadcast_to, cluster.program.numel());
      for (const Member::Read& read : member.reads) {
        const Member& source = cluster.members[read.member];
        use.streams |=
            source.loaded && cluster.count(source.place) * 2 >= cluster.count(member.place);
        if (source.loaded) continue;
        use.joined_sources.insert(source.step);
        uses[source.step].is_edge |= repeats(cluster, source) > repeats(cluster, member);
      }
    }
  }
  for (const Use& reader : uses) {
    for (const int source : reader.joined_sources)
      uses[source].readers_times = std::max(uses[source].readers_times, reader.times);
  }
  return uses;
}

}  // namespace

int cost_of(const Step& step) {
  if (step.call() == nullptr) return 0;
  const Program& program = step.call()->program();
  if (program.reduced_numel() > 1) return kStoreCost + 1;
  // Fills and plain copies are no work.
  return program.costly() ? kCostlyCost : static_cast<int>(program.has(Node::Kind::kApply));
}

void cut_after_contractions(Steps steps, std::vector<bool>& cuts) {
  const auto reduces = [](const Step& step) {
    return step.call() != nullptr && step.call()->program().reduced_numel() > 1;
  };
  std::vector<bool> feeds_reduction(steps.size());
  std::vector<std::set<int>> readers(steps.size());
  for (const StepPtr& step : steps | std::views::reverse) {
    for (const Origin& source : step->sources) {
      if (!source.step) continue;
      readers[source.step->index].insert(step->index);
      if (feeds_reduction[step->index] || reduces(*step))
        feeds_reduction[source.step->index] = true;
    }
  }
  for (const StepPtr& step : steps) {
    if (!reduces(*step) || !step->call()->contracts || !feeds_reduction[step->index]) continue;
    const Step* last = step.get();
    while (!last->wanted && readers[last->index].size() == 1) {
      const Step& next = *steps[*readers[last->index].begin()];
      if (next.call() == nullptr || reduces(next) || next.layout.bytes() != last->layout.bytes())
        break;
      last = &next;
    }
    cuts[last->index] = true;
  }
}

bool add_cuts(Steps steps, std::span<const Cluster> clusters, std::vector<bool>& cuts) {
  const std::vector<Use> uses = uses_in(steps, clusters);
  std::vector<std::set<int>> cones(steps.size());
  bool added = false;
  for (int step = 0; step < std::ssize(steps); ++step) {
    const Use& use = uses[step];
    if (use.times == 0 || cuts[step]) continue;
    cones[step] = {step};
    for (const int source : use.joined_sources)
      cones[step].insert(cones[source].begin(), cones[source].end());
    int cost = 0;
    int broadcast_cost = 0;
    bool is_costly = false;
    bool streams = false;
    for (const int part : cones[step]) {
      cost += cost_of(*steps[part]);
      streams |= uses[part].broadcast_to == 0 && uses[part].streams;
      if (uses[part].broadcast_to == 0) continue;
      broadcast_cost += cost_of(*steps[part]);
      is_costly |= cost_of(*steps[part]) == kCostlyCost;
    }
    const bool repeated =
        use.times > use.readers_times + kRounding &&
        (use.times - 1) * cost > (streams ? kStoreCost : kStoreCostOfSmallSources) + kRounding;
    const bool broadcast = use.is_edge && (broadcast_cost > kBroadcastCost ||
                                           (is_costly && use.broadcast_to >= kElementsPerLaunch));
    if (!repeated && !broadcast) continue;
    cuts[step] = true;
    added = true;
    cones[step].clear();
  }
  return added;
}

}  // namespace tk
