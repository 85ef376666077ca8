// Operators that have a kernel on the CPU and on CUDA, and that aten builds from several others
// for Vulkan. Each of those would round a 16-bit result, so they are given float32.

#include <torch/library.h>

#include <span>

#include "dispatch/boxed.h"

namespace tk {
namespace {

using c10::DispatchKey;

constexpr std::array kRoundedOnce{"silu_backward", "mish_backward"};

void in_float32(const c10::OperatorHandle& op, c10::Stack* stack) {
  const std::span<c10::IValue> arguments = std::span(*stack).last(op.schema().arguments().size());
  const at::ScalarType dtype = arguments.front().toTensor().scalar_type();
  const auto is_narrow = [&](const c10::IValue& argument) {
    return argument.toTensor().is_vulkan() && argument.toTensor().scalar_type() == dtype &&
           (dtype == at::kHalf || dtype == at::kBFloat16);
  };
  const bool widens = std::ranges::all_of(arguments, is_narrow);
  if (widens) {
    for (c10::IValue& argument : arguments) argument = argument.toTensor().to(at::kFloat);
  }
  op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
  if (widens) stack->back() = stack->back().toTensor().to(dtype);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(aten, m) {
  for (const std::string name : kRoundedOnce) {
    if (!is_composite(c10::Dispatcher::singleton().findSchema({"aten::" + name, ""}).value()))
      continue;
    // A composite runs at autograd's key, where there is one.
    for (const DispatchKey key : {DispatchKey::Vulkan, DispatchKey::AutogradOther}) {
      m.impl(name.c_str(),
             torch::dispatch(key, torch::CppFunction::makeFromBoxedFunction<in_float32>()));
    }
  }
}

}  // namespace tk
