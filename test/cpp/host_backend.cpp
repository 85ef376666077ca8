#include "host_backend.h"

#include <ATen/DynamicLibrary.h>
#include <c10/util/tempfile.h>
#include <ucontext.h>

#include <filesystem>
#include <fstream>

namespace tk::test {
namespace {

namespace fs = std::filesystem;

struct HostKernel final : Kernel {
  void (*run_thread)(const void*) = nullptr;
  int threads = 0;
  bool synchronises = false;
};

// One group's threads. A warp runs on alone until it meets a barrier, so that a missing one shows.
class Fibers {
 public:
  static Fibers& get() {
    static Fibers fibers;
    return fibers;
  }

  void run_group(const HostKernel& kernel, int subgroup, uint32_t group, const void* arguments) {
    kernel_ = &kernel;
    arguments_ = arguments;
    group_ = group;
    if (!kernel.synchronises) {
      for (thread_ = 0; thread_ < kernel.threads; ++thread_) kernel.run_thread(arguments);
      return;
    }
    fibers_.resize(kernel.threads);
    for (Fiber& fiber : fibers_) start(fiber);
    while (std::ranges::any_of(fibers_,
                               [](const Fiber& fiber) { return fiber.state != State::kDone; })) {
      for (int first = 0; first < kernel.threads; first += subgroup) run_warp(first, subgroup);
    }
  }

  [[nodiscard]] uint32_t thread() const { return thread_; }
  [[nodiscard]] uint32_t group() const { return group_; }
  void barrier() { pause(State::kAtBarrier); }

  uint32_t shuffle_xor(uint32_t word, uint32_t mask) {
    fibers_[thread_].offered = word;
    pause(State::kAtShuffle);
    const uint32_t taken = fibers_.at(thread_ ^ mask).offered;
    pause(State::kAtShuffle);
    return taken;
  }

 private:
  enum class State : uint8_t { kAtBarrier, kAtShuffle, kDone };

  struct Fiber {
    std::vector<char> stack = std::vector<char>(size_t{128} * 1024);
    ucontext_t context{};
    State state = State::kDone;
    uint32_t offered = 0;
  };

  void start(Fiber& fiber) {
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack.data(), .ss_size = fiber.stack.size()};
    fiber.context.uc_link = &scheduler_;
    makecontext(
        &fiber.context,
        [] {
          Fibers& self = get();
          self.kernel_->run_thread(self.arguments_);
          self.fibers_[self.thread_].state = State::kDone;
        },
        0);
    fiber.state = State::kAtBarrier;
  }

  void run_warp(int first, int size) {
    do {
      for (thread_ = first; thread_ < first + size; ++thread_) {
        if (fibers_[thread_].state != State::kDone)
          swapcontext(&scheduler_, &fibers_[thread_].context);
        TORCH_CHECK(fibers_[thread_].state == fibers_[first].state,
                    "the threads of a warp went different ways");
      }
    } while (fibers_[first].state == State::kAtShuffle);
  }

  void pause(State state) {
    Fiber& fiber = fibers_[thread_];
    fiber.state = state;
    fiber.context.uc_stack = {};  // or the sanitizer clears the whole stack's shadow at each switch
    swapcontext(&fiber.context, &scheduler_);
  }

  const HostKernel* kernel_ = nullptr;
  const void* arguments_ = nullptr;
  uint32_t group_ = 0;
  int thread_ = 0;
  std::vector<Fiber> fibers_;
  ucontext_t scheduler_{};
};

struct TightAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* const data =
        std::aligned_alloc(kVectorBytes, round_up(static_cast<int64_t>(bytes), kVectorBytes));
    return {data, data, std::free, c10::kCPU};
  }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }
};

}  // namespace

std::unique_ptr<Kernel> HostBackend::compile(const Source& source) {
  sources.push_back(source);
  const c10::TempDir scratch = c10::make_tempdir("tk-host-");
  const fs::path directory = scratch.name;
  fs::create_directory(directory / "generated");
  std::ofstream(directory / "generated/constants.h") << source.constants;
  std::ofstream(directory / "generated/program.h") << source.program;
  const std::string library = directory / "kernel.so";
  const std::string command = c10::str(
      HOST_COMPILER
      " -x c++ -std=c++23 -shared -fPIC -fvisibility=hidden -w -fwrapv -ffp-contract=off"
      " -fsanitize=address,alignment,bounds -fno-sanitize-recover=all -DARGUMENT_BYTES=",
      source.argument_bytes, " -I", directory,
      " -I'" SOURCE_DIR "/test/host' -I'" SOURCE_DIR "' '" SOURCE_DIR "/test/host/entry.cuh' -o ",
      library);
  // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own
  TORCH_CHECK(std::system(command.c_str()) == 0, "could not compile ", source.name, ":\n",
              source.program);

  auto kernel = std::make_unique<HostKernel>();
  at::DynamicLibrary loaded(library.c_str(), nullptr, /*leak_handle=*/true);
  kernel->run_thread = reinterpret_cast<void (*)(const void*)>(loaded.sym("run_thread"));
  kernel->threads = source.threads;
  kernel->synchronises = !source.name.starts_with("tk_map");
  fs::remove_all(directory / "generated");
  fs::remove(library);
  return kernel;
}

void HostBackend::launch(Kernel& kernel, const Launch& launch,
                         std::span<const uint32_t> arguments) {
  for (uint32_t group = 0; group < launch.groups; ++group) {
    Fibers::get().run_group(static_cast<HostKernel&>(kernel), limits().subgroup, group,
                            arguments.data());
  }
}

c10::Allocator& HostBackend::allocator() {
  static TightAllocator allocator;
  return allocator;
}

}  // namespace tk::test

// What test/host/cuda/intrinsics.cuh declares.
extern "C" {
uint32_t thread_index() { return tk::test::Fibers::get().thread(); }
uint32_t group_index() { return tk::test::Fibers::get().group(); }
void barrier() { tk::test::Fibers::get().barrier(); }
uint32_t shuffle_xor(uint32_t word, uint32_t mask) {
  return tk::test::Fibers::get().shuffle_xor(word, mask);
}

// PyTorch keeps its registries until exit, and builds its containers without the sanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
const char* __asan_default_options() { return "detect_leaks=0:detect_container_overflow=0"; }
}
