#include "cuda/backend.h"

#include <ATen/Context.h>
#include <c10/util/CallOnce.h>

#include "cuda/compiler.h"
#include "cuda/loaded_kernel.h"

namespace tk::cuda {
namespace {

int attribute(const Driver& driver, int device, Attribute which) {
  int value = 0;
  driver.check(driver.attribute(&value, which, device), "asking about the GPU");
  return value;
}

// sm_90 can start a kernel while the one before it drains, and from CUDA 12.3 graphs can capture
// that.
bool has_dependent_launch(const Driver& driver, int architecture) {
  int version = 0;
  driver.check(driver.version(&version), "asking about the driver");
  return architecture >= 90 && version >= 12030;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Driver& driver, c10::DeviceIndex index, int device)
      : Backend(limits_for(attribute(driver, device, Attribute::kMultiprocessors))),
        driver_(driver),
        index_(index),
        device_(device) {
    driver_.check(driver_.retain_primary_context(&primary_, device), "opening the GPU");
  }

  c10::Allocator& allocator() override {
    return *at::detail::getCUDAHooks().getCUDADeviceAllocator();
  }

 private:
  void launch(Kernel& kernel, const Launch& launch, std::span<const uint32_t> arguments) override {
    auto& loaded = static_cast<LoadedKernel&>(kernel);
    Queue queue{.context = enter_context()};
    TORCH_CHECK(driver_.current_stream(index_, &queue.stream) == 0,
                "PyTorch has no current CUDA stream");
    loaded.prepare_launch(queue);

    static constexpr DependentLaunch kDependent;
    const LaunchConfig config{.grid = {launch.groups, 1, 1},
                              .block = {loaded.threads(), 1, 1},
                              .stream = queue.stream,
                              .attributes = &kDependent,
                              .attribute_count = overlaps_ ? 1U : 0U};
    void* parameter = const_cast<uint32_t*>(arguments.data());  // NOLINT(*-const-cast): only read
    driver_.check(driver_.launch(&config, loaded.entry(), &parameter, nullptr),
                  "launching a kernel");
  }

  std::unique_ptr<Kernel> compile(const Source& source) override {
    const std::string image = cached_image(source, architecture_);
    std::ignore = enter_context();
    return std::make_unique<LoadedKernel>(driver_, source, image, unloader_);
  }

  // PyTorch's kernels run in whichever of the device's contexts is current, a green one say, so
  // ours must too. It binds the primary one to a thread lazily: there may be none, or another
  // GPU's.
  [[nodiscard]] Context enter_context() const {
    Context current = nullptr;
    driver_.check(driver_.current_context(&current), "finding the context");
    if (current == primary_) return current;
    int device = 0;
    if (current != nullptr && driver_.device_of_context(&device) == 0 && device == device_)
      return current;
    driver_.check(driver_.set_context(primary_), "entering the context");
    return primary_;
  }

  const Driver& driver_;
  c10::DeviceIndex index_;
  int device_;
  int architecture_ = (10 * attribute(driver_, device_, Attribute::kMajor)) +
                      attribute(driver_, device_, Attribute::kMinor);
  bool overlaps_ = has_dependent_launch(driver_, architecture_);
  Context primary_ = nullptr;
  std::shared_ptr<Unloader> unloader_ = std::make_shared<Unloader>(driver_);
};

}  // namespace

bool is_rocm() { return at::Context::hasROCM(); }

Limits limits_for(int multiprocessors) {
  return {
      .threads = 256, .subgroup = 32, .shared_bytes = 48 * 1024, .compute_units = multiprocessors};
}

std::unique_ptr<Backend> make_backend(const Driver& driver, c10::DeviceIndex index) {
  int device = 0;
  driver.check(driver.device(&device, index), "finding the GPU");
  return std::make_unique<CudaBackend>(driver, index, device);
}

Backend& backend(c10::DeviceIndex index) {
  struct Slot {
    c10::once_flag once;
    Backend* backend = nullptr;  // never destroyed: at exit the driver may be gone first
  };
  static std::array<Slot, std::numeric_limits<c10::DeviceIndex>::max() + 1> slots;
  Slot& slot = slots.at(index);
  c10::call_once(slot.once, [&] {
    at::globalContext().lazyInitDevice(c10::kCUDA);
    slot.backend = make_backend(Driver::get(), index).release();
  });
  return *slot.backend;
}

}  // namespace tk::cuda
