#pragma once

#include <span>

#include "vulkan/adapter.h"

namespace tk::vulkan {

/// Makes a pipeline from `info`, whose shader is `code`. What the driver compiles is kept in the
/// disk cache, for those drivers that hand it out.
vk::raii::Pipeline cached_pipeline(const Adapter& adapter, const vk::raii::Device& device,
                                   std::span<const uint32_t> code,
                                   const vk::ComputePipelineCreateInfo& info);

}  // namespace tk::vulkan
