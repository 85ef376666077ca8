#pragma once

#include <cstdint>

namespace tk::vulkan {

/// When a command ran, by its device's clock. The ticks are there once its batch has been waited
/// for.
struct Interval {
  uint64_t batch = 0;
  uint64_t start = 0;
  uint64_t end = 0;
};

/// How to read a device's ticks.
struct Clock {
  uint32_t bits = 0;  ///< None if the device keeps no time.
  double nanoseconds_per_tick = 0;

  /// Negative if `to` came first. The count may have wrapped in between.
  [[nodiscard]] double nanoseconds(uint64_t from, uint64_t to) const {
    const uint32_t unused = 64 - bits;
    return static_cast<double>(static_cast<int64_t>((to - from) << unused) >> unused) *
           nanoseconds_per_tick;
  }
};

}  // namespace tk::vulkan
