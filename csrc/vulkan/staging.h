#pragma once

#include "vulkan/memory.h"

namespace tk::vulkan {

/// Moves bytes between the host and a device through a ring of mapped slots, so that the host
/// copies one piece while the device copies another. Tensors in mapped memory are copied directly.
/// Thread-safe.
class Staging {
 public:
  Staging(const Adapter& adapter, const vk::raii::Device& device, Queue& queue,
          const Memory& memory);

  /// Returns once `from` has been read, which may be before the device has the data.
  void upload(uint64_t to, const std::byte* from, uint64_t bytes);
  void download(std::byte* to, uint64_t from, uint64_t bytes);

 private:
  static constexpr size_t kSlots = 4;
  // Large enough to dwarf a submission, and small enough that a few megabytes already overlap.
  static constexpr uint64_t kSlotBytes = uint64_t{8} << 20;

  /// The offset of `bytes` that the device is done with.
  uint64_t reserve(uint64_t bytes);
  Queue::Ticket transfer(uint64_t offset, const Use& use);

  Queue& queue_;
  const Memory& memory_;
  Buffer buffer_;
  std::mutex mutex_;
  std::array<Queue::Ticket, kSlots> last_use_{};
  size_t slot_ = 0;
  uint64_t used_ = 0;
};

}  // namespace tk::vulkan
