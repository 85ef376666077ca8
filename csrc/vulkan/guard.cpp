// Vulkan's current device, streams and events, as PyTorch asks for them.

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "vulkan/runtime.h"

namespace tk::vulkan {
namespace {

struct Event {
  c10::DeviceIndex index;
  std::shared_ptr<const Interval> mark;
};

const Event& as_event(void* event) { return *static_cast<const Event*>(event); }

struct Guard final : c10::impl::DeviceGuardImplInterface {
  [[nodiscard]] c10::DeviceType type() const override { return c10::kVulkan; }
  [[nodiscard]] c10::Device getDevice() const override { return {c10::kVulkan, current_device()}; }
  void setDevice(c10::Device device) const override { uncheckedSetDevice(device); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_device() = index_of(device);
  }

  [[nodiscard]] c10::Device exchangeDevice(c10::Device device) const override {
    return {c10::kVulkan, std::exchange(current_device(), index_of(device))};
  }

  [[nodiscard]] c10::Stream getStream(c10::Device device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, {c10::kVulkan, index_of(device)});
  }

  [[nodiscard]] c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return getStream(stream.device());
  }

  // Every stream is the device's one queue, so none has to wait for another.
  [[nodiscard]] c10::Stream getDefaultStream(c10::Device device) const override {
    return getStream(device);
  }
  [[nodiscard]] c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return getStream(device);
  }

  [[nodiscard]] bool queryStream(const c10::Stream& stream) const override {
    return is_idle(stream.device_index());
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    synchronize(stream.device_index());
  }
  void synchronizeDevice(c10::DeviceIndex index) const override { synchronize(index); }

  void record(void** event, const c10::Stream& stream, c10::DeviceIndex index,
              c10::EventFlag /*flag*/) const override {
    TORCH_CHECK(index == -1 || index == stream.device_index(), "an event of vulkan:", +index,
                " cannot be recorded on ", stream.device());
    auto* const fresh =
        new Event{.index = stream.device_index(), .mark = mark(stream.device_index())};
    destroyEvent(std::exchange(*event, fresh), index);
  }

  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<Event*>(event);
  }

  void block(void* event, const c10::Stream& stream) const override {
    if (event != nullptr && as_event(event).index != stream.device_index()) synchronizeEvent(event);
  }

  [[nodiscard]] bool queryEvent(void* event) const override {
    return event == nullptr || has_passed(as_event(event).index, *as_event(event).mark);
  }

  void synchronizeEvent(void* event) const override {
    if (event != nullptr) wait_for(as_event(event).index, *as_event(event).mark);
  }

  [[nodiscard]] double elapsedTime(void* from, void* to, c10::DeviceIndex index) const override {
    TORCH_CHECK_VALUE(
        from != nullptr && to != nullptr && as_event(from).index == as_event(to).index,
        "elapsed_time(): both events must have been recorded, and on one device");
    TORCH_CHECK(clock(index).bits > 0, "the Vulkan device '", features(index).name,
                "' keeps no time");
    synchronizeEvent(from);
    synchronizeEvent(to);
    return clock(index).nanoseconds(as_event(from).mark->end, as_event(to).mark->end) / 1e6;
  }

  // See add_autograd_threads().
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return 0; }
};

}  // namespace

C10_REGISTER_GUARD_IMPL(Vulkan, Guard)

}  // namespace tk::vulkan
