#include "cuda/backend.h"

#include <ATen/Context.h>
#include <c10/util/CallOnce.h>
#include <c10/util/ScopeExit.h>

#include "cuda/compiler.h"
#include "cuda/driver.h"

namespace tk::cuda {
namespace {

struct CudaKernel final : Kernel {
  Function function = nullptr;
};

int attribute(int device, Attribute which) {
  int value = 0;
  Driver::get().check(Driver::get().attribute(&value, which, device), "asking about the GPU");
  return value;
}

// sm_90 can start a kernel while the one before it drains, and from CUDA 12.3 graphs can capture
// that.
bool has_dependent_launch(int architecture) {
  int version = 0;
  Driver::get().check(Driver::get().version(&version), "asking about the driver");
  return architecture >= 90 && version >= 12030;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(c10::DeviceIndex index, int device)
      : Backend(limits_for(attribute(device, Attribute::kMultiprocessors))),
        index_(index),
        architecture_((10 * attribute(device, Attribute::kMajor)) +
                      attribute(device, Attribute::kMinor)) {
    driver_.check(driver_.retain_primary_context(&context_, device), "opening the GPU");
  }

  void launch(const Launch& launch, std::span<const uint32_t> arguments) override {
    static constexpr DependentLaunch kDependent;
    LaunchConfig config{.grid = {launch.groups, 1, 1},
                        .block = {static_cast<unsigned>(limits().threads), 1, 1},
                        .attributes = &kDependent,
                        .attribute_count = overlaps_ ? 1U : 0U};
    TORCH_CHECK(driver_.current_stream(index_, &config.stream) == 0,
                "PyTorch has no current CUDA stream");
    void* parameter = const_cast<uint32_t*>(arguments.data());  // NOLINT(*-const-cast): only read
    enter_context();
    const auto& kernel = static_cast<const CudaKernel&>(*launch.kernel);
    driver_.check(driver_.launch(&config, kernel.function, &parameter, nullptr),
                  "launching a kernel");
  }

  c10::Allocator& allocator() override {
    return *at::detail::getCUDAHooks().getCUDADeviceAllocator();
  }

 private:
  // The runtime binds its context to a thread lazily, so a new thread may have none yet.
  void enter_context() const {
    Context current = nullptr;
    driver_.check(driver_.current_context(&current), "finding the context");
    if (current == nullptr) driver_.check(driver_.set_context(context_), "entering the context");
  }

  std::unique_ptr<Kernel> compile(const Source& source) override {
    const std::string image = cached_image(source, architecture_);
    enter_context();
    // A kernel's first call may come while a CUDA graph is being captured.
    int mode = 2;  // CU_STREAM_CAPTURE_MODE_RELAXED
    driver_.check(driver_.exchange_capture_mode(&mode), "pausing capture checks");
    const auto restore =
        c10::make_scope_exit([&] { std::ignore = driver_.exchange_capture_mode(&mode); });
    Module module = nullptr;
    driver_.check(driver_.load_module(&module, image.data()), "loading a kernel");
    auto kernel = std::make_unique<CudaKernel>();
    driver_.check(driver_.function(&kernel->function, module, source.name.c_str()),
                  "finding a kernel");
    return kernel;
  }

  const Driver& driver_ = Driver::get();
  c10::DeviceIndex index_;
  int architecture_;
  Context context_ = nullptr;
  bool overlaps_ = has_dependent_launch(architecture_);
};

}  // namespace

bool is_rocm() { return at::Context::hasROCM(); }

Limits limits_for(int multiprocessors) {
  return {
      .threads = 256, .subgroup = 32, .shared_bytes = 48 * 1024, .compute_units = multiprocessors};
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
    int device = 0;
    Driver::get().check(Driver::get().device(&device, index), "finding the GPU");
    slot.backend = new CudaBackend(index, device);
  });
  return *slot.backend;
}

}  // namespace tk::cuda
