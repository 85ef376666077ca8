#include "vulkan/buffer.h"

#include <algorithm>

namespace tk::vulkan {
namespace {

using Usage = vk::BufferUsageFlagBits;
using Property = vk::MemoryPropertyFlagBits;

constexpr auto kMappable = Property::eHostVisible | Property::eHostCoherent;

struct Needs {
  vk::BufferUsageFlags usage;
  vk::MemoryPropertyFlags required;
  vk::MemoryPropertyFlags preferred;
};

Needs needs_of(Buffer::Role role) {
  const auto transfers = Usage::eTransferSrc | Usage::eTransferDst;
  switch (role) {
    case Buffer::Role::kStaging:
      return {transfers, kMappable, Property::eHostCached};
    case Buffer::Role::kArguments:
      return {Usage::eUniformBuffer, kMappable, Property::eDeviceLocal};
    case Buffer::Role::kFaults:
      return {Usage::eStorageBuffer | Usage::eShaderDeviceAddress, kMappable,
              Property::eHostCached};
    default:
      return {transfers | Usage::eStorageBuffer | Usage::eShaderDeviceAddress,
              {},
              Property::eDeviceLocal};
  }
}

// Drivers list their memory types best first.
uint32_t memory_type(const vk::PhysicalDeviceMemoryProperties& memory, uint32_t allowed,
                     const Needs& needs) {
  for (const auto wanted : {needs.required | needs.preferred, needs.required}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if (((allowed >> type) & 1U) != 0 &&
          (memory.memoryTypes.at(type).propertyFlags & wanted) == wanted)
        return type;
    }
  }
  TORCH_INTERNAL_ASSERT(false, "Vulkan guarantees a memory type for each role");
}

uint32_t tensor_heap(const vk::PhysicalDeviceMemoryProperties& memory) {
  return memory.memoryTypes.at(memory_type(memory, ~0U, needs_of(Buffer::Role::kTensors)))
      .heapIndex;
}

// Where the device's memory is the host's, tensors go in a part of their heap that can be mapped.
std::optional<uint32_t> unified_type(const vk::PhysicalDeviceMemoryProperties& memory,
                                     uint32_t allowed) {
  for (const auto wanted : {kMappable | Property::eHostCached, kMappable}) {
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const auto [flags, heap] = memory.memoryTypes.at(type);
      if (((allowed >> type) & 1U) != 0 && heap == tensor_heap(memory) &&
          (flags & wanted) == wanted)
        return type;
    }
  }
  return std::nullopt;
}

}  // namespace

Buffer::Buffer(const Adapter& adapter, const vk::raii::Device& device, uint64_t bytes, Role role)
    : bytes_(bytes) {
  const Needs needs = needs_of(role);
  const bool has_address = static_cast<bool>(needs.usage & Usage::eShaderDeviceAddress);
  buffer_ = vk::raii::Buffer(device, vk::BufferCreateInfo{.size = bytes, .usage = needs.usage});
  const vk::MemoryRequirements requirements = buffer_.getMemoryRequirements();
  const vk::MemoryAllocateFlagsInfo addressable{.flags =
                                                    vk::MemoryAllocateFlagBits::eDeviceAddress};
  const auto memory = adapter.handle.getMemoryProperties();
  const bool is_host_memory =
      adapter.features.kind == "integrated" || adapter.features.kind == "software";
  const std::optional<uint32_t> unified = role == Role::kTensors && is_host_memory
                                              ? unified_type(memory, requirements.memoryTypeBits)
                                              : std::nullopt;
  const uint32_t type = unified.value_or(memory_type(memory, requirements.memoryTypeBits, needs));
  is_cached_ = static_cast<bool>(memory.memoryTypes.at(type).propertyFlags & Property::eHostCached);
  memory_ = vk::raii::DeviceMemory(
      device, vk::MemoryAllocateInfo{.pNext = has_address ? &addressable : nullptr,
                                     .allocationSize = requirements.size,
                                     .memoryTypeIndex = type});
  buffer_.bindMemory(*memory_, 0);
  if (has_address) address_ = device.getBufferAddress({.buffer = *buffer_});
  if (role != Role::kTensors || unified)
    mapped_ = static_cast<std::byte*>(memory_.mapMemory(0, bytes));
}

uint64_t tensor_heap_bytes(const vk::raii::PhysicalDevice& device) {
  const auto memory = device.getMemoryProperties();
  return memory.memoryHeaps.at(tensor_heap(memory)).size;
}

std::optional<uint64_t> tensor_heap_budget(const Adapter& adapter) {
  if (!lists(adapter.handle.enumerateDeviceExtensionProperties(),
             VK_EXT_MEMORY_BUDGET_EXTENSION_NAME))
    return std::nullopt;
  using Budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT;
  const auto chain =
      adapter.handle.getMemoryProperties2<vk::PhysicalDeviceMemoryProperties2, Budget>();
  const uint32_t heap =
      tensor_heap(chain.get<vk::PhysicalDeviceMemoryProperties2>().memoryProperties);
  const uint64_t budget = chain.get<Budget>().heapBudget.at(heap);
  return budget - std::min(budget, chain.get<Budget>().heapUsage.at(heap));
}

}  // namespace tk::vulkan
