// A chain runs on the stream of its calls. The CPU is given streams, and events that keep a log.

#include <c10/core/CPUAllocator.h>
#include <c10/core/StreamGuard.h>

#include "calls.h"
#include "fuse/recording.h"

namespace tk::test {
namespace {

using Events = std::vector<std::string>;

Events happened;

c10::Stream stream(c10::StreamId id) { return c10::Stream(c10::Stream::UNSAFE, c10::kCPU, id); }

struct Streams final : c10::impl::DeviceGuardImplInterface {
  static inline c10::StreamId current = 0;

  [[nodiscard]] c10::DeviceType type() const override { return c10::kCPU; }
  [[nodiscard]] c10::Device getDevice() const override { return c10::kCPU; }
  [[nodiscard]] c10::Device exchangeDevice(c10::Device device) const override { return device; }
  void setDevice(c10::Device /*device*/) const override {}
  void uncheckedSetDevice(c10::Device /*device*/) const noexcept override {}
  [[nodiscard]] c10::DeviceIndex deviceCount() const noexcept override { return 1; }

  [[nodiscard]] c10::Stream getStream(c10::Device /*device*/) const override {
    return stream(current);
  }

  [[nodiscard]] c10::Stream exchangeStream(c10::Stream next) const override {
    return stream(std::exchange(current, next.id()));
  }

  void record(void** /*event*/, const c10::Stream& on, c10::DeviceIndex /*device*/,
              c10::EventFlag /*flag*/) const override {
    happened.push_back(c10::str("event on ", on.id()));
  }

  void block(void* /*event*/, const c10::Stream& on) const override {
    happened.push_back(c10::str("wait on ", on.id()));
  }
};

class LoggingBackend final : public Backend {
 public:
  LoggingBackend() : Backend(cuda::limits_for(1)) {}

  c10::Allocator& allocator() override { return *c10::GetCPUAllocator(); }

 private:
  std::unique_ptr<Kernel> compile(const Source& /*source*/) override {
    return std::make_unique<Kernel>();
  }

  void launch(Kernel& /*kernel*/, const Launch& /*launch*/,
              std::span<const uint32_t> /*arguments*/) override {
    happened.push_back(c10::str("launch on ", Streams::current));
  }
};

Backend* logging_backend(c10::Device /*device*/) {
  static LoggingBackend backend;
  return &backend;
}

TEST(FusedStreams, RunEachCallOnItsOwnAndMakeTheNextWait) {
  const at::Tensor input = random({9}, at::kFloat);
  const Streams streams;
  auto& registered = c10::impl::device_guard_impl_registry[static_cast<size_t>(c10::kCPU)];
  const auto* const stock = registered.exchange(&streams);

  const auto recording = Recording::make(logging_backend);
  const auto negate = [&](const at::Tensor& x) {
    c10::Stack stack{x};
    EXPECT_TRUE(recording->record(describe(overload_named("neg"), stack, c10::kCPU), stack));
    return stack.back().toTensor();
  };
  at::Tensor value = negate(negate(input));
  {
    const c10::StreamGuard side(stream(1));
    value = negate(negate(value));
  }
  recording->flush();
  value = negate(value);
  recording->flush();
  registered = stock;

  EXPECT_EQ(happened, (Events{"launch on 0", "event on 0", "wait on 1", "launch on 1", "event on 1",
                              "wait on 0", "launch on 0"}));
}

}  // namespace
}  // namespace tk::test
