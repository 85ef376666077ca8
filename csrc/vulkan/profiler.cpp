// A plug-in for Kineto, which collects PyTorch's profiles.

#include "vulkan/profiler.h"

#include <kineto/libkineto.h>

#include <chrono>
#include <map>

#include "vulkan/runtime.h"

namespace tk::vulkan {
namespace {

using libkineto::ActivityType;

struct Command {
  std::string name;
  uint64_t caller;  // the operator's correlation id
  std::shared_ptr<const Interval> interval;
};

using Commands = std::map<c10::DeviceIndex, std::vector<Command>>;

struct Recorder {
  std::atomic<bool> is_on = false;
  std::mutex mutex;
  Commands commands;
};

Recorder& recorder() {
  static auto* const kRecorder = new Recorder;  // threads may launch kernels during an exit
  return *kRecorder;
}

thread_local std::vector<uint64_t> running_operators;

int64_t host_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

class Session final : public libkineto::IActivityProfilerSession {
 public:
  void start() override {
    const std::scoped_lock lock(recorder().mutex);
    recorder().commands.clear();
    recorder().is_on = true;
  }

  void stop() override {
    recorder().is_on = false;
    std::unique_lock lock(recorder().mutex);
    const Commands recorded = std::exchange(recorder().commands, {});
    lock.unlock();
    for (const auto& [index, commands] : recorded) {
      try {
        add(index, commands);
      } catch (const std::exception& error) {  // a lost device must not leave the profiler half on
        errors_.emplace_back(error.what());
      }
    }
  }

  void processTrace(libkineto::ActivityLogger& logger) override {
    for (const auto& activity : trace_->activities) activity->log(logger);
  }

  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find,
                    int64_t /*start*/, int64_t /*end*/) override {
    for (const auto& activity : trace_->activities) activity->linked = find(activity->id);
    processTrace(logger);
  }

  void pushCorrelationId(uint64_t id) override { running_operators.push_back(id); }

  void popCorrelationId() override {
    if (!running_operators.empty()) running_operators.pop_back();
  }

  std::vector<std::string> errors() override { return errors_; }
  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override { return nullptr; }
  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return rows_; }

  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override {
    return trace_->activities.empty() ? nullptr : std::exchange(trace_, new_trace());
  }

 private:
  static std::unique_ptr<libkineto::CpuTraceBuffer> new_trace() {
    return std::make_unique<libkineto::CpuTraceBuffer>();
  }

  void add(c10::DeviceIndex index, const std::vector<Command>& commands) {
    if (clock(index).bits == 0) return;
    // The two clocks are tied at a mark, so commands seem late by the time that waking up takes.
    const std::shared_ptr<const Interval> last = mark(index);
    wait_for(index, *last);
    const int64_t now = host_nanoseconds();
    const auto on_host = [&](uint64_t ticks) {
      return now + static_cast<int64_t>(clock(index).nanoseconds(last->end, ticks));
    };
    // Versions of Kineto differ in the order of these numbers.
    rows_.emplace_back(kTraceRow, kTraceRow, kTraceRow, "Vulkan: " + features(index).name);
    rows_.back().deviceId = +index;
    for (const auto& [name, caller, interval] : commands) {
      if (interval->batch == 0 || interval->batch > last->batch) continue;  // of another thread
      trace_->emplace_activity(
          trace_->span,
          name.starts_with("Memcpy") ? ActivityType::GPU_MEMCPY : ActivityType::CONCURRENT_KERNEL,
          name);
      libkineto::GenericTraceActivity& activity = *trace_->activities.back();
      activity.startTime = on_host(interval->start);
      activity.endTime = on_host(interval->end);
      activity.id = static_cast<int32_t>(caller);
      activity.device = +index;
      activity.resource = kTraceRow;
    }
  }

  std::unique_ptr<libkineto::CpuTraceBuffer> trace_ = new_trace();
  std::vector<libkineto::ResourceInfo> rows_;
  std::vector<std::string> errors_;
};

// PyTorch has no ProfilerActivity for Vulkan, so it takes part in every profile.
class Profiler final : public libkineto::IActivityProfiler {
 public:
  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] const std::set<ActivityType>& availableActivities() const override {
    return types_;
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      const std::set<ActivityType>& /*types*/, const libkineto::Config& /*config*/) override {
    return std::make_unique<Session>();
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      int64_t /*start*/, int64_t /*duration*/, const std::set<ActivityType>& types,
      const libkineto::Config& config) override {
    return configure(types, config);
  }

 private:
  std::string name_ = "tkops";
  std::set<ActivityType> types_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY};
};

[[maybe_unused]] const bool kRegistered = [] {
  libkineto::api().registerProfilerFactory([] { return std::make_unique<Profiler>(); });
  return true;
}();

}  // namespace

std::shared_ptr<Interval> interval_for_profiler(c10::DeviceIndex index, std::string_view name) {
  if (!recorder().is_on.load(std::memory_order_relaxed)) return nullptr;
  auto interval = std::make_shared<Interval>();
  const std::scoped_lock lock(recorder().mutex);
  recorder().commands[index].push_back(
      {.name = std::string(name),
       .caller = running_operators.empty() ? 0 : running_operators.back(),
       .interval = interval});
  return interval;
}

}  // namespace tk::vulkan
