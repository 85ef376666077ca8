#pragma once

#include "vulkan/adapter.h"

namespace tk::vulkan {

/// A buffer with memory of its own.
class Buffer {
 public:
  enum class Role : uint8_t {
    kTensors,    ///< On the device, and reached by address. Mapped if its memory is the host's.
    kStaging,    ///< Mapped, and quick for the host to read.
    kArguments,  ///< Mapped, and quick for the device to read.
    kFaults,     ///< Mapped, and reached by address.
  };

  Buffer(const Adapter& adapter, const vk::raii::Device& device, uint64_t bytes, Role role);

  [[nodiscard]] vk::Buffer handle() const { return *buffer_; }
  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] uint64_t address() const { return address_; }
  [[nodiscard]] std::byte* mapped() const { return mapped_; }
  /// Otherwise the host reads it many times as slowly as it writes.
  [[nodiscard]] bool is_cached() const { return is_cached_; }

 private:
  vk::raii::DeviceMemory memory_{nullptr};
  vk::raii::Buffer buffer_{nullptr};
  uint64_t bytes_;
  uint64_t address_ = 0;
  std::byte* mapped_ = nullptr;
  bool is_cached_ = false;
};

/// A position in a buffer.
struct Place {
  vk::Buffer buffer;
  uint64_t offset = 0;
  std::byte* mapped = nullptr;  ///< Of the position itself, if the buffer is.
  bool is_cached = false;
};

/// The size of the heap that tensors are put in.
uint64_t tensor_heap_bytes(const vk::raii::PhysicalDevice& device);

/// How much more of that heap the driver expects this process to get, if it tells.
std::optional<uint64_t> tensor_heap_budget(const Adapter& adapter);

}  // namespace tk::vulkan
