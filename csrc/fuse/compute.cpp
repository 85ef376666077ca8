#include "fuse/compute.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <set>

#include "fuse/cone.h"
#include "fuse/partition.h"
#include "fuse/slabs.h"
#include "ops/execute.h"

namespace tk {
namespace {

// How a chain of this outline is computed.
struct Compiled {
  std::vector<std::shared_ptr<const Call>> calls;  // their addresses are in the key
  Partition partition;
  std::vector<Derived<Plan>> plans;
  std::vector<size_t> last_reader;  // for each step, the last cluster that loads it

  bool operator==(const Compiled&) const = default;
};

void append_step(MemoKey& key, const Step& step, Steps steps) {
  key.push_back((((static_cast<int>(step.kind) * kVectorBytes) + step.misalignment()) * 4) +
                (step.wanted ? 2 : 0) + (step.is_update() ? 1 : 0));
  if (step.call() != nullptr) {
    // A call's key has its operands' layouts, and so speaks for the inputs.
    const bool follows = step.index > 0 && steps[step.index - 1]->call() == step.call() &&
                         steps[step.index - 1]->call_id() == step.call_id();
    key.append(
        {reinterpret_cast<intptr_t>(step.call()), (step.making.number * 2) + (follows ? 1 : 0)});
  } else if (!step.is_input()) {
    key.append({static_cast<int64_t>(step.layout.dtype), static_cast<int64_t>(step.device.type()),
                step.device.index(), std::ssize(step.layout.sizes)});
    key.append(step.layout.sizes);
    key.append(step.layout.strides);
  } else {
    key.push_back(static_cast<int64_t>(step.layout.dtype));
  }
  for (const Origin& source : step.sources)
    key.append({source.step ? source.step->index : -1, source.offset});
  if (!step.wanted || !step.is_update()) return;
  for (const StepPtr& input : steps) {
    if (overwrites(step, *input))
      key.push_back((input->index * 2) + (input->input->address == step.input->address ? 1 : 0));
  }
  key.push_back(-1);
}

std::shared_ptr<Compiled> compile(Steps steps, BackendFinder find_backend) {
  MemoKey key{reinterpret_cast<intptr_t>(find_backend)};
  for (const StepPtr& step : steps) append_step(key, *step, steps);
  thread_local Memo<Compiled> memo;
  return memo.get(key, [&] {
    auto compiled = std::make_shared<Compiled>();
    for (const StepPtr& step : steps) compiled->calls.push_back(step->making.call);
    compiled->partition = partition(steps);
    const std::vector<Cluster>& clusters = compiled->partition.clusters;
    compiled->plans.resize(clusters.size());
    compiled->last_reader.resize(steps.size());
    for (size_t index = 0; index < clusters.size(); ++index) {
      for (const Member& member : clusters[index].members) {
        if (member.loaded) compiled->last_reader[member.step] = index;
      }
    }
    return compiled;
  });
}

LogEntry summary(const Cluster& cluster, Steps steps, const std::optional<Plan>& plan) {
  LogEntry entry{.launches = plan ? plan->launch_count() : 0};
  const auto count = [&](const Step& step, const Place& place, bool all) {
    entry.bytes += std::min(all ? INT64_MAX : cluster.count(place), step.layout.numel()) *
                   element_size(step.layout.dtype);
  };
  std::set<uint64_t> named;
  for (const Member& member : cluster.members) {
    const Step& step = *steps[member.step];
    if (member.loaded) {
      count(step, member.place, /*all=*/member.node < 0);
    } else if (!member.incidental && step.call() != nullptr &&
               named.insert(step.call_id()).second) {
      entry.operators.push_back(step.call()->overload->name);
    }
  }
  for (const Output& output : cluster.outputs)
    count(*steps[output.buffer % steps.size()], output.place, /*all=*/false);
  if (entry.operators.empty()) entry.operators.emplace_back("copy_");
  return entry;
}

// Work goes to the stream that it was called on. It comes later than its caller thinks, so
// whichever stream has been made current since then waits for it.
template <typename Work>
void on_stream(c10::Stream stream, const Work& work) {
  const OnDevice on_device(stream.device());
  const c10::Stream current =
      c10::impl::getDeviceGuardImpl(stream.device_type())->getStream(stream.device());
  if (current == stream) return work();
  const c10::StreamGuard guard(stream);
  work();
  c10::Event done(stream.device_type());
  done.record(stream);
  done.block(current);
}

// One run of the clusters of some steps.
class Computation {
 public:
  Computation(Steps steps, const Setting& setting, std::optional<Failure>& failure)
      : steps_(steps),
        setting_(setting),
        failure_(failure),
        addresses_(2 * steps.size()),
        failed_(steps.size()) {}

  void run() {
    attempt([&] { compiled_ = compile(steps_, setting_.find_backend); });
    if (!compiled_) return;
    for (const StepPtr& step : steps_) {
      constants_.append(step->making.constants);
      if (!step->input) continue;
      const bool is_there =
          step->is_input() || (step->wanted && !compiled_->partition.staged[step->index]);
      addresses_[step->index + (is_there ? 0 : steps_.size())] = step->input->address;
    }
    constants_.emplace_back();
    for (size_t cluster = 0; cluster < compiled_->plans.size(); ++cluster) run(cluster);
    if (setting_.log != nullptr && compiled_->partition.reached_limit)
      setting_.log->push_back({.split = "a kernel reached its size limit"});
    for (const StepPtr& step : steps_) {
      if (!step->wanted || failed_[step->index]) continue;
      step->stored = addresses_[step->index] != nullptr ||
                     attempt([&] { on_device_of(*step, [&] { allocate(step->index); }); });
    }
  }

 private:
  bool attempt(const auto& action) {
    try {
      action();
      return true;
    } catch (const std::exception& error) {
      if (!failure_) failure_ = Failure::of(error);
      return false;
    }
  }

  void on_device_of(const Step& step, const auto& work) const {
    setting_.find_backend(step.device) != nullptr ? on_stream(*setting_.stream, work) : work();
  }

  // An update that is staged is aligned as its target is.
  void allocate(size_t buffer) {
    if (addresses_[buffer] != nullptr) return;
    Step& step = *steps_[buffer];
    step.memory =
        setting_.allocator(step.device).allocate(step.layout.bytes() + step.misalignment());
    addresses_[buffer] = static_cast<const char*>(step.memory.get()) + step.misalignment();
  }

  void run(size_t index) {
    const Cluster& cluster = compiled_->partition.clusters[index];
    std::optional<Plan>& plan = compiled_->plans[index];
    const auto is_missing = [&](const Member& member) {
      return member.loaded && failed_[member.step];
    };
    if (std::ranges::none_of(cluster.members, is_missing) &&
        attempt([&] { launch(cluster, plan); })) {
      if (setting_.log != nullptr) setting_.log->push_back(summary(cluster, steps_, plan));
    } else {
      for (const Output& output : cluster.outputs) failed_[output.buffer % steps_.size()] = true;
    }
    // Frees what was stored only for clusters up to this one.
    for (const Member& member : cluster.members) {
      if (member.loaded && !steps_[member.step]->wanted &&
          compiled_->last_reader[member.step] == index)
        steps_[member.step]->memory.clear();
    }
  }

  void launch(const Cluster& cluster, std::optional<Plan>& plan) {
    for (const Member& member : cluster.members) {
      if (steps_[member.step]->is_input() && !is_overwritten(*steps_[member.step]))
        steps_[member.step]->check_unchanged();
    }
    const Step& first = *steps_[cluster.outputs.front().buffer % steps_.size()];
    on_device_of(first, [&] {
      for (const Output& output : cluster.outputs) {
        allocate(output.buffer);
        overwrites_ |= steps_[output.buffer % steps_.size()]->is_update();
      }
      Backend* const backend = setting_.find_backend(first.device);
      if (backend == nullptr) return run_in_slabs(cluster, steps_, addresses_);
      if (!plan) plan.emplace(cluster.program, *backend);
      plan->run(addresses_, constants_);
    });
  }

  // In part, by an earlier piece of an update.
  [[nodiscard]] bool is_overwritten(const Step& input) const {
    return overwrites_ && std::ranges::any_of(steps_, [&](const StepPtr& step) {
             return overwrites(*step, input);
           });
  }

  Steps steps_;
  const Setting& setting_;
  std::optional<Failure>& failure_;
  std::shared_ptr<Compiled> compiled_;
  c10::SmallVector<const void*, 64> addresses_;
  c10::SmallVector<Words, 16> constants_;
  c10::SmallVector<bool, 32> failed_;
  bool overwrites_ = false;
};

}  // namespace

c10::Allocator& Setting::allocator(c10::Device device) const {
  Backend* const backend = find_backend(device);
  return backend != nullptr ? backend->allocator() : *c10::GetCPUAllocator();
}

std::optional<Failure> compute_wanted(Steps steps, const Setting& setting) {
  std::optional<Failure> failure;
  for_each_part(steps, [&](Steps part) {
    if (std::ranges::any_of(part, &Step::wanted)) Computation(part, setting, failure).run();
  });
  return failure;
}

}  // namespace tk
