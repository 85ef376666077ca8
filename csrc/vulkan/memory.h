#pragma once

#include <c10/core/Allocator.h>

#include "vulkan/free_list.h"
#include "vulkan/queue.h"
#include "vulkan/runtime.h"

namespace tk::vulkan {

/// A tensor's data pointer is its device address with this bit flipped. On lavapipe the address
/// alone would be a valid host pointer, and a stray access by the host would go unnoticed.
constexpr uint64_t kPointerTag = uint64_t{1} << 62;

inline uint64_t address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) ^ kPointerTag;
}

inline void* pointer_to(uint64_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the host never follows it
  return reinterpret_cast<void*>(address ^ kPointerTag);
}

/// A device's caching allocator. A device may allow only 4,096 allocations, so tensors share
/// blocks. Freed memory is reused at once: the queue orders whatever touches the same addresses.
/// Thread-safe.
class Memory final : public c10::Allocator {
 public:
  Memory(const Adapter& adapter, const vk::raii::Device& device, Queue& queue,
         c10::DeviceIndex index);

  c10::DataPtr allocate(size_t bytes) override;
  void copy_data(void* to, const void* from, size_t bytes) const override;

  [[nodiscard]] c10::DeviceIndex index() const { return name_.index(); }
  [[nodiscard]] Place place_of(uint64_t address) const;
  [[nodiscard]] MemoryUse use() const;
  void reset_peaks();

  /// Waits for the device, and gives the driver the blocks that hold no tensor.
  void release_free_blocks();

 private:
  struct Lease;

  void grow(uint64_t bytes);
  bool try_add_block(uint64_t bytes);

  const Adapter& adapter_;
  const vk::raii::Device& device_;
  Queue& queue_;
  c10::Device name_;
  uint64_t heap_bytes_;

  mutable std::recursive_mutex mutex_;
  std::map<uint64_t, Buffer> blocks_;  // by address
  FreeList free_;
  MemoryUse use_;
};

}  // namespace tk::vulkan
