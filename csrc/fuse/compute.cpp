#include "fuse/compute.h"

#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include "fuse/partition.h"
#include "fuse/slabs.h"
#include "ops/execute.h"

namespace tk {
namespace {

// How a chain of this outline is computed.
struct Compiled {
  std::vector<std::shared_ptr<const Call>> calls;  // their addresses are in the key
  std::vector<Cluster> clusters;
  std::vector<Derived<Plan>> plans;
  std::vector<size_t> last_reader;  // for each step, the last cluster that loads it

  bool operator==(const Compiled&) const = default;
};

bool always(const Call& /*call*/) { return true; }

std::shared_ptr<Compiled> compile(std::span<const Step> steps, BackendFinder find_backend) {
  MemoKey key{reinterpret_cast<intptr_t>(find_backend)};
  for (const Step& step : steps) {
    // A call's key has its operands' layouts, and so speaks for the inputs.
    key.push_back(reinterpret_cast<intptr_t>(step.call.get()) | (step.wanted ? 1 : 0));
    key.push_back(step.number);
    key.append(step.sources.begin(), step.sources.end());
  }
  thread_local Memo<Compiled> memo;
  return memo.get(key, [&] {
    auto compiled = std::make_shared<Compiled>();
    for (const Step& step : steps) compiled->calls.push_back(step.call);
    const auto on_cpu = [&](const Step& step) {
      return step.call && find_backend(step.call->device) == nullptr;
    };
    compiled->clusters = partition(steps, std::ranges::any_of(steps, on_cpu) ? fits_slabs : always);
    compiled->plans.resize(compiled->clusters.size());
    compiled->last_reader.resize(steps.size());
    for (size_t index = 0; index < compiled->clusters.size(); ++index) {
      for (const Member& member : compiled->clusters[index].members) {
        if (member.loaded) compiled->last_reader[member.step] = index;
      }
    }
    return compiled;
  });
}

LogEntry summary(const Cluster& cluster, std::span<const Step> steps,
                 const std::optional<Plan>& plan) {
  LogEntry entry{.launches = plan ? plan->launch_count() : 0};
  for (const Member& member : cluster.members) {
    if (!member.loaded && !member.incidental)
      entry.operators.push_back(steps[member.step].call->overload->name);
  }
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

void run(const Cluster& cluster, std::optional<Plan>& plan, std::span<const Step> steps,
         const Setting& setting) {
  for (const Member& member : cluster.members) {
    if (steps[member.step].input) steps[member.step].input->check_unchanged();
  }
  const Step& first = steps[cluster.members[cluster.outputs.front()].step];
  Backend* const backend = setting.find_backend(first.call->device);
  if (backend == nullptr) return run_in_slabs(cluster, steps);
  on_stream(*setting.stream, [&] {
    for (const int output : cluster.outputs) steps[cluster.members[output].step].allocate();
    if (!plan) plan.emplace(cluster.program, *backend);
    c10::SmallVector<const void*, 16> buffers;
    c10::SmallVector<Words, 16> constants;
    for (const Step& step : steps) {
      buffers.push_back(step.address());
      constants.append(step.constants);
    }
    plan->run(buffers, constants);
  });
}

// Frees what was stored only for clusters up to this one.
void free_intermediates(const Compiled& compiled, size_t index, std::span<Step> steps) {
  for (const Member& member : compiled.clusters[index].members) {
    Step& step = steps[member.step];
    if (!step.stored || step.wanted || compiled.last_reader[member.step] != index) continue;
    step.storage.set_data_ptr_noswap(c10::DataPtr(nullptr, step.call->device));
    step.stored = false;
  }
}

}  // namespace

std::optional<Failure> compute_wanted(std::span<Step> steps, const Setting& setting,
                                      std::string_view reason) {
  if (std::ranges::none_of(steps, &Step::wanted)) return std::nullopt;
  std::optional<Failure> failure;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const std::exception& error) {
      if (!failure) failure = Failure::of(error);
    }
  };
  std::shared_ptr<Compiled> compiled;
  attempt([&] { compiled = compile(steps, setting.find_backend); });
  for (size_t index = 0; compiled && index < compiled->clusters.size(); ++index) {
    const Cluster& cluster = compiled->clusters[index];
    const auto is_missing = [&](const Member& member) {
      return member.loaded && steps[member.step].call && !steps[member.step].stored;
    };
    if (std::ranges::any_of(cluster.members, is_missing)) continue;
    attempt([&] {
      run(cluster, compiled->plans[index], steps, setting);
      for (const int output : cluster.outputs) steps[cluster.members[output].step].stored = true;
      if (setting.log != nullptr)
        setting.log->push_back(summary(cluster, steps, compiled->plans[index]));
    });
    free_intermediates(*compiled, index, steps);
  }
  if (setting.log != nullptr && !reason.empty())
    setting.log->push_back({.split = std::string(reason)});
  return failure;
}

}  // namespace tk
