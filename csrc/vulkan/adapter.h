#pragma once

#include <span>

#include "vulkan/features.h"
#include "vulkan/hpp.h"

namespace tk::vulkan {

bool lists(std::span<const vk::ExtensionProperties> extensions, std::string_view name);

/// A physical device that has all that tkops needs.
struct Adapter {
  vk::raii::PhysicalDevice handle;
  uint32_t queue_family = 0;
  Features features;
  vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup_size{
      .requiredSubgroupSize = static_cast<uint32_t>(features.limits.subgroup)};

  /// A logical device with one compute queue, and with the features enabled.
  [[nodiscard]] vk::raii::Device open() const;
  /// It points into this object.
  [[nodiscard]] vk::PipelineShaderStageCreateInfo stage_of(vk::ShaderModule module) const;
};

/// The Vulkan instance and its adapters, the fastest kind first.
struct Adapters {
  /// Opens the loader. Never raises for want of one: `found` is then empty.
  Adapters();

  std::optional<vk::raii::Context> context;
  vk::raii::Instance instance{nullptr};
  std::vector<Adapter> found;
  std::string problem;  ///< Why none was found, and what to install.
};

}  // namespace tk::vulkan
