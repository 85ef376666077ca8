#pragma once

#include <c10/core/DeviceGuard.h>

#include "ops/call.h"

namespace tk {

/// Runs a valid call, whose arguments are on the stack, and leaves its results there.
/// The call's device must be the current one.
void execute(std::shared_ptr<Call> call, c10::Stack& stack, Backend& backend);

/// A new tensor for a result, or none if it is left out.
at::Tensor allocate(const Result& result, c10::Device device, c10::Allocator& allocator);

/// Makes a device the current one, like c10::DeviceGuard, but costs half as much if it already is.
class OnDevice {
 public:
  // Asking which device is current would not do. To spare a GPU a context, PyTorch may only note
  // that it is current, and leave another's context in place until an exchange.
  explicit OnDevice(c10::Device device)
      : devices_(*c10::impl::getDeviceGuardImpl(device.type())),
        previous_(devices_.exchangeDevice(device)),
        changed_(previous_ != device) {}
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (changed_) devices_.uncheckedSetDevice(previous_);
  }

 private:
  const c10::impl::DeviceGuardImplInterface& devices_;
  c10::Device previous_;
  bool changed_;
};

/// The dispatch keys of a plain tensor on `device`.
c10::DispatchKeySet keys_for(c10::Device device);

}  // namespace tk
