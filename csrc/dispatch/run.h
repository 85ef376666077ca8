#pragma once

#include "ops/call.h"

namespace tk {

/// Whether our kernels run on this device. On a ROCm build of PyTorch, "cuda" is an AMD GPU, where
/// they do not.
bool has_kernels(c10::Device device);

/// Null unless has_kernels().
Backend* backend_for(c10::Device device);

/// describe(), for the arguments on the stack.
std::shared_ptr<Call> describe_stack(const Overload& overload, c10::Stack& stack);

/// Carries out a valid call on CUDA or Vulkan, or on the CPU through the reference. Inside a
/// FusionScope it is recorded instead, if it can be.
void run(std::shared_ptr<Call> call, c10::Stack& stack);

/// Calls the reference. Unlike run() it leaves all checks to ATen, and never records.
void run_reference(const Overload& overload, c10::Stack& stack);

/// Whether this is a copy between devices, which is no work for a kernel.
bool is_transfer(const Overload& overload, c10::Stack& stack);

/// Whether autograd, in either mode, has to see this call.
bool needs_autograd(ArgumentList arguments);

inline bool needs_autograd(const Overload& overload, c10::Stack& stack) {
  return needs_autograd(overload.arguments(stack));
}

}  // namespace tk
