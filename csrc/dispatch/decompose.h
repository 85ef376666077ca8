#pragma once

// The second tier on Vulkan: an aten operator outside the table is built from those in it, fused.
// PyTorch's decompositions are written in Python, so they arrive through a hook, and a program
// without Python goes straight to the CPU.

#include <ATen/core/dispatch/Dispatcher.h>

#include <functional>
#include <set>
#include <span>

namespace tk {

/// Computes the results of an overload that writes to no argument. Gives none if it cannot.
using Decomposer = std::function<std::vector<at::Tensor>(const c10::FunctionSchema&,
                                                         std::span<const c10::IValue>)>;

/// Has `decomposer` serve the aten operators of these names, such as "frac", in all their forms.
/// Call it once, before Vulkan is used.
void set_decomposer(const std::set<std::string>& names, Decomposer decomposer);

/// Runs a call on Vulkan tensors through its decomposition. Returns false, having changed nothing,
/// if there is none, if it fails or needs a trip, or if the call is unusual in any way: the CPU's
/// kernel then gives the right answer or the right error, in one trip.
bool run_decomposed(const c10::OperatorHandle& op, c10::Stack& stack);

}  // namespace tk
