// CUDA's back end on a mock of the driver: contexts, launches, and when kernels are unloaded.

#include <deque>
#include <filesystem>
#include <map>

#include "calls.h"
#include "cuda/compiler.h"
#include "engine/families/families.h"
#include "ops/execute.h"

namespace tk::cuda {

struct OpaqueContext {
  int device;
};

struct OpaqueStream {
  bool busy = false;
  bool capturing = false;
};

struct OpaqueLibrary {
  bool loaded = true;
};

namespace {

// What the driver knows. Its GPU number 1 is an sm_90.
struct State {
  OpaqueContext primary{1};
  Context current = nullptr;
  Stream stream = nullptr;
  int capture_mode = 0;
  std::deque<OpaqueLibrary> libraries;
  LaunchConfig launched;
  Context launched_in = nullptr;
} state;

// Success only where a capture on any thread would allow the call.
Status if_relaxed() { return state.capture_mode == 2 ? 0 : 900; }

template <typename Out, typename Value>
Status give(Out* out, Value value) {
  *out = value;
  return 0;
}

void* mock(const char* name) {
  const auto of = [](auto function) { return reinterpret_cast<void*>(+function); };
  // clang-format off
  static const std::map<std::string, void*> kFunctions{
    {"cuGetErrorString", of([](Status, const char** text) { return give(text, "refused"); })},
    {"cuDriverGetVersion", of([](int* version) { return give(version, 12060); })},
    {"cuDeviceGet", of([](int* device, int index) { return give(device, index); })},
    {"cuDeviceGetAttribute", of([](int* value, Attribute which, int) { return give(value, which == Attribute::kMinor ? 0 : 9); })},
    {"cuDevicePrimaryCtxRetain", of([](Context* context, int) { return give(context, &state.primary); })},
    {"cuCtxGetCurrent", of([](Context* context) { return give(context, state.current); })},
    {"cuCtxGetDevice", of([](int* device) { return give(device, state.current->device); })},
    {"cuCtxSetCurrent", of([](Context context) { return give(&state.current, context); })},
    {"cuThreadExchangeStreamCaptureMode", of([](int* mode) { return give(mode, std::exchange(state.capture_mode, *mode)); })},
    {"cuStreamIsCapturing", of([](Stream stream, int* status) { return give(status, stream->capturing); })},
    {"cuStreamQuery", of([](Stream stream) {
       EXPECT_FALSE(stream->capturing);
       return stream->busy ? 600 : if_relaxed();
     })},
    {"cuLibraryLoadData", of([](Library* library, const void*, int*, void**, unsigned, int*, void**, unsigned) {
       return give(library, &state.libraries.emplace_back()) + if_relaxed();
     })},
    {"cuLibraryUnload", of([](Library library) { return give(&library->loaded, if_relaxed() != 0); })},
    {"cuLibraryGetKernel", of([](Entry* entry, Library library, const char*) { return give(entry, reinterpret_cast<Entry>(library)); })},
    {"cuKernelGetFunction", of([](Function*, Entry) { return state.current->device == 1 ? if_relaxed() : 201; })},
    {"cuLaunchKernelEx", of([](const LaunchConfig* config, Entry entry, void**, void**) {
       EXPECT_TRUE(reinterpret_cast<Library>(entry)->loaded);
       state.launched_in = state.current;
       return give(&state.launched, *config);
     })},
    {"aoti_torch_get_current_cuda_stream", of([](int, Stream* stream) { return give(stream, state.stream); })},
  };
  // clang-format on
  return kFunctions.at(name);
}

class MockDriver : public testing::Test {
 protected:
  MockDriver() {
    state = {.stream = &stream};
    setenv("TK_CACHE_DIR", cache_.c_str(), 1);
    setenv("TK_CACHE_KERNELS", "1", 1);
    backend = make_backend(driver_, 1);
    unsetenv("TK_CACHE_KERNELS");
  }
  ~MockDriver() override { std::filesystem::remove_all(cache_); }

  void run(std::string_view function) const {
    Plan(test::applying(function), *backend).run(std::array<const void*, 1>{}, {});
  }

 private:
  const Driver driver_{.library = mock, .torch = mock};
  std::string cache_ = c10::str(testing::TempDir(), "tk-mock-", getpid());

 protected:
  OpaqueStream stream;
  std::unique_ptr<Backend> backend;
};

TEST_F(MockDriver, LaunchesTheVariantsThreadsOnPyTorchsStream) {
  const Program program = test::applying("abs");
  const Launch launch = make_launch(program, schedule_map(program, {.threads = 64}), *backend);
  backend->run(launch, launch.arguments);
  EXPECT_EQ(state.launched.block[0], 64);
  EXPECT_EQ(state.launched.stream, &stream);
  EXPECT_EQ(state.capture_mode, 0);
}

TEST_F(MockDriver, LaunchesInAContextOfItsOwnDevice) {
  OpaqueContext other_gpu{0};
  OpaqueContext green{1};
  for (Context current : {Context{}, &other_gpu, &green, &state.primary}) {
    state.current = current;
    run("abs");
    EXPECT_EQ(state.launched_in, current == &green ? &green : &state.primary);
  }
}

TEST_F(MockDriver, UnloadsAKernelOnlyOnceEachOfItsStreamsHasDrained) {
  OpaqueStream side{.busy = true};
  run("abs");
  state.stream = &side;
  run("abs");
  run("neg");
  state.stream = &stream;
  run("neg");
  EXPECT_TRUE(state.libraries.front().loaded);
  side.busy = false;
  state.stream = &side;
  run("neg");
  EXPECT_FALSE(state.libraries.front().loaded);
}

TEST_F(MockDriver, NeverUnloadsACapturedKernel) {
  run("neg");
  stream.capturing = true;
  run("abs");
  stream.capturing = false;
  for (const char* function : {"exp", "log", "abs"}) run(function);
  EXPECT_EQ(state.libraries.size(), 4);
  EXPECT_FALSE(state.libraries[0].loaded);
  EXPECT_TRUE(state.libraries[1].loaded);
  EXPECT_FALSE(state.libraries[2].loaded);
}

// PyTorch's CUDA guard may report a device whose context is not the current one.
struct LazyDevices final : c10::impl::NoOpDeviceGuardImpl<c10::kXPU> {
  [[nodiscard]] c10::Device getDevice() const override { return {c10::kXPU, reported}; }
  [[nodiscard]] c10::Device exchangeDevice(c10::Device device) const override {
    entered = device.index();
    return {c10::kXPU, std::exchange(reported, entered)};
  }
  void uncheckedSetDevice(c10::Device device) const noexcept override { reported = device.index(); }

  static inline c10::DeviceIndex reported = 0;
  static inline c10::DeviceIndex entered = 1;
};

C10_REGISTER_GUARD_IMPL(XPU, LazyDevices);

TEST(OnDevice, EntersEvenTheDeviceThatIsSaidToBeCurrent) {
  for (const c10::DeviceIndex index : {0, 1}) {
    const OnDevice on_device({c10::kXPU, index});
    EXPECT_EQ(LazyDevices::entered, index);
  }
  EXPECT_EQ(LazyDevices::reported, 0);
}

TEST(DependentLaunches, WaitBeforeTheyLoadAndReleaseNothingEarly) {
  const Source source = test::source_of(test::applying("abs"), {});
  const std::string ptx = compile(source, 91).image;  // no such GPU, so PTX for sm_90
  EXPECT_LT(ptx.find("griddepcontrol.wait"), ptx.find("ld.global"));
  EXPECT_FALSE(ptx.contains("launch_dependents"));
}

}  // namespace
}  // namespace tk::cuda
