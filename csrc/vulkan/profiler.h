#pragma once

#include <c10/core/Device.h>

#include <memory>
#include <string_view>

#include "vulkan/interval.h"

namespace tk::vulkan {

/// The row of a trace that holds a device's commands. CUDA's streams have small numbers.
constexpr int32_t kTraceRow = 1 << 20;

/// Null unless PyTorch's profiler is recording. Otherwise the queue is to fill it in, and the
/// profile gets a kernel of this name under the operator that this thread is running.
std::shared_ptr<Interval> interval_for_profiler(c10::DeviceIndex index, std::string_view name);

}  // namespace tk::vulkan
