#pragma once

#include <c10/core/DeviceGuard.h>

#include "ops/call.h"

namespace tk {

/// Runs a valid call, whose arguments are on the stack, and leaves its result there.
/// The call's device must be the current one.
void execute(std::shared_ptr<Call> call, c10::Stack& stack, Backend& backend);

/// Makes a device the current one, like c10::DeviceGuard, but costs half as much if it already is.
class OnDevice {
 public:
  explicit OnDevice(c10::Device device) {
    if (c10::impl::getDeviceGuardImpl(device.type())->getDevice() != device) guard_.emplace(device);
  }

 private:
  std::optional<c10::DeviceGuard> guard_;
};

/// The dispatch keys of a plain tensor on `device`.
c10::DispatchKeySet keys_for(c10::Device device);

}  // namespace tk
