// A step's cone is the step and all that is computed with it. Where a step's readers part ways, or
// broadcast it, its cone is computed more than once. Each such place may waste only a fixed amount,
// so fused work is linear in the unfused.

#include "fuse/cuts.h"

#include <algorithm>
#include <set>

namespace tk {
namespace {

// Storing a value and loading it costs about as much as this many plain operators.
constexpr int kStoreCost = 4;

// A function that takes dozens of instructions.
constexpr int kCostlyCost = 3;

// What is broadcast is small, so a kernel of its own costs a launch and saves no traffic. Only
// arithmetic beyond this would slow a kernel that is bound by memory.
constexpr int kBroadcastCost = 12;

int cost_of(const Call& call) {
  if (call.program().reduced_numel() > 1) return kStoreCost + 1;
  return call.program().costly() ? kCostlyCost : 1;
}

struct Use {
  int times = 0;                 // that the step is computed
  int readers_times = 0;         // the most that any of its readers is
  int64_t widest_reader = 0;     // in elements
  std::set<int> joined_sources;  // those computed with it
};

std::vector<Use> uses_in(std::span<const Step> steps, std::span<const Cluster> clusters) {
  std::vector<Use> uses(steps.size());
  for (const Cluster& cluster : clusters) {
    for (const Member& member : cluster.members) {
      if (member.loaded) continue;
      ++uses[member.step].times;
      for (const int source : member.sources) {
        if (source != Step::kNoSource && !cluster.members[source].loaded)
          uses[member.step].joined_sources.insert(cluster.members[source].step);
      }
    }
  }
  for (size_t reader = 0; reader < steps.size(); ++reader) {
    for (const int source : uses[reader].joined_sources) {
      Use& use = uses[source];
      use.readers_times = std::max(use.readers_times, uses[reader].times);
      use.widest_reader = std::max(use.widest_reader, steps[reader].call->program().numel());
    }
  }
  return uses;
}

}  // namespace

bool add_cuts(std::span<const Step> steps, std::span<const Cluster> clusters,
              std::vector<bool>& cuts) {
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
    for (const int part : cones[step]) {
      const Call& call = *steps[part].call;
      cost += cost_of(call);
      if (call.program().numel() < use.widest_reader) broadcast_cost += cost_of(call);
    }
    const bool repeated = use.times > use.readers_times && (use.times - 1) * cost > kStoreCost;
    const bool broadcast =
        steps[step].call->program().numel() < use.widest_reader && broadcast_cost > kBroadcastCost;
    if (!repeated && !broadcast) continue;
    cuts[step] = true;
    added = true;
    cones[step].clear();
  }
  return added;
}

}  // namespace tk
