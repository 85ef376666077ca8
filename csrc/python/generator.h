#pragma once

namespace tk::python {

/// Has `torch.Generator("vulkan")` give a CPU generator, which is the kind that Vulkan draws from.
/// PyTorch raises for it, and its class cannot be amended from Python.
void accept_vulkan_generators();

}  // namespace tk::python
