#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace tk {

/// Runs an operator on Vulkan tensors with its CPU kernel, and a copy each way.
void on_host(const c10::OperatorHandle& op, c10::Stack* stack);

}  // namespace tk
