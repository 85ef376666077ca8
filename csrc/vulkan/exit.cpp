#include "vulkan/exit.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <tuple>

#include "vulkan/runtime.h"

namespace tk::vulkan {
namespace {

using namespace std::chrono_literals;

// Far longer than an exit takes once the devices are idle. A thread that outlives this is one that
// a destructor is waiting to join, and holding it for good would hang the process.
constexpr auto kLongestHold = 5s;

constexpr auto kPollInterval = 1ms;

std::atomic<void (*)(ExitStage)> finish_devices = nullptr;
std::atomic<bool> exiting = false;
std::atomic<bool> devices_idle = false;
std::atomic<int> threads_in_driver = 0;

struct ThreadState {
  int calls = 0;  // DriverCalls that are open
  bool may_pass = false;
  ExitStage stage = ExitStage::kLate;
};

thread_local ThreadState this_thread;

void close_driver() {
  if (is_forked() || exiting.exchange(true)) return;
  this_thread.may_pass = true;
  const int own = this_thread.calls > 0 ? 1 : 0;
  while (threads_in_driver > own) std::this_thread::sleep_for(kPollInterval);
  if (auto* const finish = finish_devices.load()) finish(this_thread.stage);
  devices_idle = true;
}

// exit() destroys its caller's thread-locals first of all, and then runs the newest handler first.
// If the thread is merely ending, the handler is a spare one, and harmless.
struct ExitWatch {
  ~ExitWatch() {
    this_thread.stage = ExitStage::kEarly;
    std::ignore = std::atexit(close_driver);
  }
};

[[maybe_unused]] const bool kLoaderIsWatched = (watch_for_exit(), true);

}  // namespace

void at_exit(void (*finish)(ExitStage)) {
  finish_devices = finish;
  std::ignore = std::atexit(close_driver);
}

void watch_for_exit() { thread_local const ExitWatch kWatch; }

DriverCall::DriverCall() {
  if (this_thread.calls++ > 0) return;
  watch_for_exit();
  ++threads_in_driver;
  if (!exiting || this_thread.may_pass) return;
  --threads_in_driver;
  while (!devices_idle) std::this_thread::sleep_for(kPollInterval);
  std::this_thread::sleep_for(kLongestHold);
  this_thread.may_pass = true;
  ++threads_in_driver;
}

DriverCall::~DriverCall() {
  if (--this_thread.calls == 0) --threads_in_driver;
}

}  // namespace tk::vulkan
