#pragma once

#include <c10/core/Device.h>

namespace tk::vulkan {

/// The number of usable Vulkan devices, which are numbered with the fastest kind first.
int device_count();

/// Waits for all the work that is queued on a device.
void synchronize(c10::DeviceIndex index);

}  // namespace tk::vulkan
