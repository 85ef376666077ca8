#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace tk {

/// Runs an operator on Vulkan tensors with its CPU kernel, and a copy each way.
void on_host(const c10::OperatorHandle& op, c10::Stack* stack);

/// Runs a call such as `cpu[indices] = loss`, whose 0-dim value may be on any device. Returns false
/// for any other.
bool write_value_to_cpu(const c10::OperatorHandle& op, c10::Stack& stack);

}  // namespace tk
