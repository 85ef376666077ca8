#include "vulkan/runtime.h"

#include <pthread.h>

#include <cstring>

#include "engine/fault.h"
#include "engine/plan.h"
#include "vulkan/compiler.h"
#include "vulkan/exit.h"
#include "vulkan/first_use.h"
#include "vulkan/pipeline_cache.h"
#include "vulkan/profiler.h"
#include "vulkan/staging.h"
#include "vulkan/torch_private.h"

namespace tk::vulkan {
namespace {

// May be destroyed on any thread, and while its launches are still queued.
class Pipeline final : public Kernel {
 public:
  Pipeline(vk::raii::Pipeline handle, std::string name, Queue& queue)
      : handle_(std::move(handle)), name_(std::move(name)), queue_(queue) {}

  ~Pipeline() override {
    if (is_forked()) {
      std::ignore = handle_.release();  // the device and its locks are the parent's
    } else {
      queue_.retire(std::move(handle_));
    }
  }

  [[nodiscard]] vk::Pipeline handle() const { return *handle_; }
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  vk::raii::Pipeline handle_;
  std::string name_;
  Queue& queue_;
};

class Device final : public Backend {
 public:
  Device(const Adapter& adapter, c10::DeviceIndex index)
      : Backend(adapter.features.limits),
        adapter_(adapter),
        device_(adapter.open()),
        queue_(adapter, device_),
        memory_(adapter, device_, queue_, index),
        staging_(adapter, device_, queue_, memory_) {}

  [[nodiscard]] bool can_compute(const Program& program) const override {
    return adapter_.features.float64 || !program.computes_with([](ScalarType dtype) {
      return c10::toRealValueType(dtype) == at::kDouble;
    });
  }

  void* fault_record() override { return pointer_to(queue_.fault_address()); }
  Memory& allocator() override { return memory_; }
  Queue& queue() { return queue_; }
  Staging& staging() { return staging_; }

 private:
  std::unique_ptr<Kernel> compile(const Source& source) override {
    TORCH_CHECK(source.argument_bytes <= Queue::kMaxArgumentBytes,
                "too many tensors and dims for one kernel");
    const DriverCall call;
    const std::vector<uint32_t> code = compile_shader(source, adapter_.features);
    const vk::raii::ShaderModule module(
        device_, {.codeSize = code.size() * sizeof(uint32_t), .pCode = code.data()});
    vk::raii::Pipeline pipeline = cached_pipeline(
        adapter_, device_, code, {.stage = adapter_.stage_of(*module), .layout = queue_.layout()});
    return std::make_unique<Pipeline>(std::move(pipeline), source.name, queue_);
  }

  void launch(Kernel& kernel, const Launch& launch, std::span<const uint32_t> arguments) override {
    const DriverCall call;
    Arguments untagged(arguments.begin(), arguments.end());
    c10::SmallVector<Use, 8> uses;
    for (size_t index = 0; index < launch.bindings.size(); ++index) {
      const Binding& binding = launch.bindings[index];
      if (binding.buffer == kNoMemory) continue;
      uint32_t* const slot = &untagged[2 * index];
      slot[1] ^= kPointerTag >> 32;
      uses.push_back({.address = (uint64_t{slot[1]} << 32) | slot[0],
                      .bytes = static_cast<uint64_t>(binding.bytes),
                      .writes = binding.written});
    }
    const auto& pipeline = static_cast<const Pipeline&>(kernel);
    queue_.dispatch(pipeline.handle(), launch.groups, launch.work, untagged, uses,
                    interval_for_profiler(memory_.index(), pipeline.name()));
  }

  const Adapter& adapter_;
  vk::raii::Device device_;
  Queue queue_;
  Memory memory_;
  Staging staging_;
};

// Nothing here is ever destroyed, because tensors and threads may outlive any destructor.
struct Runtime {
  static constexpr size_t kMaxDevices = 64;

  std::atomic<bool> forked = false;
  std::mutex opening;
  std::array<std::atomic<Device*>, kMaxDevices> devices{};
};

Runtime& runtime() {
  static auto* const kRuntime = new Runtime;
  return *kRuntime;
}

void check_not_forked() {
  TORCH_CHECK(!is_forked(),
              "Vulkan cannot be used in a process that was forked after it started; use the "
              "'spawn' start method");
}

const Adapters& adapters() {
  check_not_forked();
  static const Adapters* const kAdapters = [] {
    const DriverCall call;
    pthread_atfork(nullptr, nullptr, [] { runtime().forked = true; });
    return new Adapters;
  }();
  return *kAdapters;
}

const Adapter& adapter(c10::DeviceIndex index) {
  TORCH_CHECK(device_count() > 0, "Vulkan is not available: ", problem());
  TORCH_CHECK(index >= 0 && index < device_count(), "there is no vulkan:", +index,
              "; this machine has ", device_count(), " Vulkan device(s)");
  prepare_for_use();
  return adapters().found[index];
}

Device* device_if_open(c10::DeviceIndex index) {
  check_not_forked();
  return index >= 0 && std::cmp_less(+index, Runtime::kMaxDevices)
             ? runtime().devices.at(index).load()
             : nullptr;
}

// A driver may compile a kernel only when it first runs it, which is not safe late in an exit.
void finish_at_exit(ExitStage stage) {
  for (const std::atomic<Device*>& slot : runtime().devices) {
    if (slot == nullptr) continue;
    try {
      Queue& queue = slot.load()->queue();
      if (stage == ExitStage::kEarly) queue.submit();
      queue.wait_for_submitted();
    } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): a lost device has no work left
    }
  }
}

Device& device(c10::DeviceIndex index) {
  if (Device* const open = device_if_open(index)) return *open;
  const Adapter& chosen = adapter(index);
  const DriverCall call;
  const std::scoped_lock lock(runtime().opening);
  std::atomic<Device*>& slot = runtime().devices.at(index);
  if (slot == nullptr) {
    add_autograd_threads(index + 1);
    slot = new Device(chosen, index);
    at_exit(finish_at_exit);
  }
  return *slot;
}

}  // namespace

int device_count() {
  return static_cast<int>(std::min(adapters().found.size(), Runtime::kMaxDevices));
}

std::string problem() { return adapters().problem; }

const Features& features(c10::DeviceIndex index) { return adapter(index).features; }

c10::DeviceIndex& current_device() {
  thread_local c10::DeviceIndex index = 0;
  return index;
}

bool is_forked() { return runtime().forked; }

Backend& backend(c10::DeviceIndex index) { return device(index); }

void upload(c10::DeviceIndex index, void* to, const void* from, size_t bytes) {
  const DriverCall call;
  device(index).staging().upload(address_of(to), static_cast<const std::byte*>(from), bytes);
}

void download(c10::DeviceIndex index, void* to, const void* from, size_t bytes) {
  const DriverCall call;
  device(index).staging().download(static_cast<std::byte*>(to), address_of(from), bytes);
  raise_any(device(index).queue().take_fault());
}

void copy_bytes(c10::DeviceIndex index, void* to, const void* from, size_t bytes) {
  const std::array<const void*, 2> buffers{from, to};
  const auto operand = [&](int buffer) {
    return Operand{.buffer = buffer,
                   .misalignment = static_cast<int>(address_of(buffers.at(buffer)) % kVectorBytes),
                   .strides = {1}};
  };
  Program program{.sizes = {static_cast<int64_t>(bytes)}};
  program.add_output(program.add_input(ScalarType::Byte, operand(0)), operand(1));
  Plan(std::move(program), device(index)).run(buffers, {});
}

void synchronize(c10::DeviceIndex index) {
  const DriverCall call;
  if (Device* const open = device_if_open(index)) {
    open->queue().synchronize();
    raise_any(open->queue().take_fault());
  }
}

std::shared_ptr<const Interval> mark(c10::DeviceIndex index) {
  const DriverCall call;
  return device(index).queue().mark();
}

bool has_passed(c10::DeviceIndex index, const Interval& mark) {
  const DriverCall call;
  return device(index).queue().has_finished(mark.batch);
}

void wait_for(c10::DeviceIndex index, const Interval& mark) {
  const DriverCall call;
  device(index).queue().wait(mark.batch);
}

const Clock& clock(c10::DeviceIndex index) { return device(index).queue().clock(); }

uint64_t free_memory(c10::DeviceIndex index) {
  const DriverCall call;
  const uint64_t total = features(index).total_memory;
  return tensor_heap_budget(adapter(index))
      .value_or(total - std::min(total, memory_use(index).reserved));
}

bool is_idle(c10::DeviceIndex index) {
  const DriverCall call;
  Device* const open = device_if_open(index);
  if (open == nullptr) return true;
  open->queue().submit();
  return open->queue().is_idle();
}

void reset_memory_peaks(c10::DeviceIndex index) {
  if (Device* const open = device_if_open(index)) open->allocator().reset_peaks();
}

MemoryUse memory_use(c10::DeviceIndex index) {
  Device* const open = device_if_open(index);
  return open != nullptr ? open->allocator().use() : MemoryUse{};
}

void empty_cache() {
  for (c10::DeviceIndex index = 0; std::cmp_less(+index, Runtime::kMaxDevices); ++index) {
    if (Device* const open = device_if_open(index)) open->allocator().release_free_blocks();
  }
}

}  // namespace tk::vulkan
