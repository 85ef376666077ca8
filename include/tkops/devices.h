#pragma once

#include <c10/core/Device.h>

#include <map>
#include <string>

namespace tk::vulkan {

/// The number of usable Vulkan devices, which are numbered with the fastest kind first.
int device_count();

/// Waits for all the work that is queued on a device.
void synchronize(c10::DeviceIndex index);

/// For each operator, such as "aten::mm", how many of its calls on Vulkan tensors the CPU has
/// computed since the last reset, on any thread.
std::map<std::string, int64_t> fallback_counts();

/// Starts fallback_counts() again from nothing.
void reset_fallback_counts();

}  // namespace tk::vulkan
