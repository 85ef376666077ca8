#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace tk {

/// Whether this is one of torch.distributed's operators, which return before they have finished.
bool is_collective(const c10::OperatorHandle& op);

/// Starts one on CPU copies of its Vulkan tensors. What it receives is copied back once it ends.
void communicate_from_host(const c10::OperatorHandle& op, c10::Stack& stack);

}  // namespace tk
