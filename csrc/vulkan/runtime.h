#pragma once

// The Vulkan devices, by index, for code that has no need of Vulkan's headers. The loader is opened
// by the first of these calls that needs it, and a device by the first that names it.

#include "engine/backend.h"
#include "tkops/devices.h"  // IWYU pragma: export
#include "vulkan/features.h"
#include "vulkan/interval.h"

namespace tk::vulkan {

struct MemoryUse {
  uint64_t allocated = 0;  ///< By tensors.
  uint64_t reserved = 0;   ///< From the driver.
  uint64_t peak_allocated = 0;
  uint64_t peak_reserved = 0;
};

/// Why there is no device, and what to install. Empty if there is one.
std::string problem();

const Features& features(c10::DeviceIndex index);

/// The device that "vulkan" means on this thread.
c10::DeviceIndex& current_device();

inline c10::DeviceIndex index_of(std::optional<c10::Device> device) {
  return device && device->has_index() ? device->index() : current_device();
}

/// Whether this process was forked from one that had opened the loader.
bool is_forked();

Backend& backend(c10::DeviceIndex index);

void upload(c10::DeviceIndex index, void* to, const void* from, size_t bytes);
/// Like synchronize(), it raises any Fault that a kernel has left.
void download(c10::DeviceIndex index, void* to, const void* from, size_t bytes);
/// Within one device.
void copy_bytes(c10::DeviceIndex index, void* to, const void* from, size_t bytes);

/// A point in a device's queue, after all the work so far.
std::shared_ptr<const Interval> mark(c10::DeviceIndex index);
/// Starts the work up to the mark, and does not wait.
bool has_passed(c10::DeviceIndex index, const Interval& mark);
/// Afterwards it has its ticks, as has every interval before it.
void wait_for(c10::DeviceIndex index, const Interval& mark);
const Clock& clock(c10::DeviceIndex index);

/// How much of Features::total_memory can still be had from the driver.
uint64_t free_memory(c10::DeviceIndex index);

/// These open nothing: with no device open they have nothing to do.
MemoryUse memory_use(c10::DeviceIndex index);
void reset_memory_peaks(c10::DeviceIndex index);
bool is_idle(c10::DeviceIndex index);
void empty_cache();

}  // namespace tk::vulkan
