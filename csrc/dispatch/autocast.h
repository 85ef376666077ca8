#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/DispatchKey.h>

namespace tk {

/// PyTorch has no autocast state for Vulkan, so that of a device with no kernels stands in. All
/// that saves, passes on or guards the state of every device then covers Vulkan's too.
constexpr c10::DeviceType kAutocastDevice = c10::kIPU;
constexpr c10::DispatchKey kAutocastKey = c10::DispatchKey::AutocastIPU;

/// For this thread's Vulkan tensors. The dtype is that of kAutocastDevice.
void set_vulkan_autocast_enabled(bool enabled);

/// Drops the weights that have been cast.
void clear_vulkan_autocast_cache();

}  // namespace tk
