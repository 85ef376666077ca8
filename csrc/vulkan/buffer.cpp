#include "vulkan/buffer.h"

#include <algorithm>

namespace tk::vulkan {
namespace {

using Usage = vk::BufferUsageFlagBits;
using Property = vk::MemoryPropertyFlagBits;

struct Needs {
  vk::BufferUsageFlags usage;
  vk::MemoryPropertyFlags required;
  vk::MemoryPropertyFlags preferred;
};

Needs needs_of(Buffer::Role role) {
  const auto transfers = Usage::eTransferSrc | Usage::eTransferDst;
  const auto mappable = Property::eHostVisible | Property::eHostCoherent;
  switch (role) {
    case Buffer::Role::kStaging:
      return {transfers, mappable, Property::eHostCached};
    case Buffer::Role::kArguments:
      return {Usage::eUniformBuffer, mappable, Property::eDeviceLocal};
    case Buffer::Role::kFaults:
      return {Usage::eStorageBuffer | Usage::eShaderDeviceAddress, mappable, Property::eHostCached};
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

}  // namespace

Buffer::Buffer(const Adapter& adapter, const vk::raii::Device& device, uint64_t bytes, Role role)
    : bytes_(bytes) {
  const Needs needs = needs_of(role);
  const bool has_address = static_cast<bool>(needs.usage & Usage::eShaderDeviceAddress);
  buffer_ = vk::raii::Buffer(device, vk::BufferCreateInfo{.size = bytes, .usage = needs.usage});
  const vk::MemoryRequirements requirements = buffer_.getMemoryRequirements();
  const vk::MemoryAllocateFlagsInfo addressable{.flags =
                                                    vk::MemoryAllocateFlagBits::eDeviceAddress};
  memory_ = vk::raii::DeviceMemory(
      device,
      vk::MemoryAllocateInfo{.pNext = has_address ? &addressable : nullptr,
                             .allocationSize = requirements.size,
                             .memoryTypeIndex = memory_type(adapter.handle.getMemoryProperties(),
                                                            requirements.memoryTypeBits, needs)});
  buffer_.bindMemory(*memory_, 0);
  if (has_address) address_ = device.getBufferAddress({.buffer = *buffer_});
  if (role != Role::kTensors) mapped_ = static_cast<std::byte*>(memory_.mapMemory(0, bytes));
}

uint64_t tensor_heap_bytes(const vk::raii::PhysicalDevice& device) {
  const auto memory = device.getMemoryProperties();
  return memory.memoryHeaps.at(tensor_heap(memory)).size;
}

std::optional<uint64_t> tensor_heap_budget(const Adapter& adapter) {
  const auto is_budget = [](const vk::ExtensionProperties& extension) {
    return std::string_view(extension.extensionName.data()) == VK_EXT_MEMORY_BUDGET_EXTENSION_NAME;
  };
  if (std::ranges::none_of(adapter.handle.enumerateDeviceExtensionProperties(), is_budget))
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
