#pragma once

// Drivers, layers and the shader compiler all make static objects at first use, even on threads of
// their own, and exit() destroys those before it runs any handler that was registered earlier. So
// devices must be idle, and all threads out of that code, before the first static destructor runs.

#include <cstdint>

namespace tk::vulkan {

enum class ExitStage : uint8_t {
  kEarly,  ///< Nothing has been destroyed, so new work may still be started.
  kLate,   ///< The exiting thread was not watched, and destructors may have run.
};

/// Has exit() hold other threads back from the driver, and then call `finish`. A later call
/// replaces the function.
void at_exit(void (*finish)(ExitStage));

/// Makes an exit() on this thread an early one. The thread that loads the library is watched, and
/// so is each that makes a DriverCall.
void watch_for_exit();

/// Spans a use of the driver or the compiler. While the process exits, the constructor blocks on
/// every thread but the exiting one, so it should come before any lock is taken. They may nest.
class DriverCall {
 public:
  DriverCall();
  DriverCall(const DriverCall&) = delete;
  DriverCall& operator=(const DriverCall&) = delete;
  ~DriverCall();
};

}  // namespace tk::vulkan
