#pragma once

#include <c10/core/DispatchKeySet.h>

namespace tk {

/// The dispatch keys of a plain Vulkan tensor.
///
/// Vulkan's key has no back end bit, and ranks below the sparse, quantized and nested ones. So the
/// CPU's kernels for those would be given a Vulkan operand, and follow its pointer. With the bit of
/// VE, a device that PyTorch has no kernels for, such a call goes to SparseVE and the like instead.
/// And a call that mixes Vulkan with another device goes to AutogradVE. We can fill those slots
/// without touching any that other programs use.
constexpr c10::DispatchKeySet kVulkanKeys = c10::DispatchKeySet(c10::DispatchKey::Vulkan) |
                                            c10::DispatchKeySet(c10::BackendComponent::VEBit);

}  // namespace tk
