#pragma once

// All that the C++ code takes from the protected parts of PyTorch.

namespace tk::vulkan {

/// Makes sure that autograd's engine has a thread for each of the first `devices` indices.
///
/// The engine counts devices once, at the first backward pass of any kind. Were Vulkan's reported
/// from the start, every process that imports tkops would get threads and lose fork(); so Vulkan
/// reports none, and adds its threads as it opens devices.
void add_autograd_threads(int devices);

}  // namespace tk::vulkan
