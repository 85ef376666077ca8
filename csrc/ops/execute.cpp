#include "ops/execute.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

#include "engine/keys.h"
#include "ops/overlap.h"

namespace tk {
namespace {

// Resizes the output and separates the inputs from it. Either makes it another call.
void prepare_output(std::shared_ptr<Call>& call, std::span<c10::IValue> arguments) {
  const Overload& overload = *call->overload;
  const bool replaced = separate_inputs(overload, arguments, call->resizes_out);
  if (call->resizes_out) {
    const at::Tensor& out = arguments[overload.written].toTensor();
    at::native::resize_output(out, call->sizes);
    out.unsafeGetTensorImpl()->set_sizes_and_strides(call->sizes, call->strides);
  }
  if (replaced || call->resizes_out) {
    call = describe(overload, arguments, call->device);
    call->raise_any_error();
  }
}

}  // namespace

c10::DispatchKeySet keys_for(c10::Device device) {
  if (device.is_vulkan()) return kVulkanKeys;
  return c10::DispatchKeySet(c10::computeDispatchKey(std::nullopt, at::kStrided, device));
}

void execute(std::shared_ptr<Call> call, c10::Stack& stack, Backend& backend) {
  const Overload& overload = *call->overload;
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  if (overload.written >= 0) prepare_output(call, arguments);
  at::Tensor result = overload.written >= 0 ? arguments[overload.written].toTensor()
                                            : at::Tensor(at::detail::empty_strided_generic(
                                                  call->sizes, call->strides, &backend.allocator(),
                                                  keys_for(call->device), call->dtype));
  // After the allocation, which refuses an absurd size far sooner than it could be planned.
  if (!call->plan || &call->plan->backend() != &backend) call->plan.emplace(call->program, backend);
  // First, because a copy-on-write output moves when it is asked for, and an input may be the same.
  void* const output = result.mutable_data_ptr();
  c10::SmallVector<const void*, 8> buffers;
  for (const c10::IValue& argument : arguments) {
    const bool has_data = argument.isTensor() && argument.toTensor().defined();
    buffers.push_back(has_data ? argument.toTensor().const_data_ptr() : nullptr);
  }
  buffers.push_back(output);
  call->plan->run(buffers, call->constants_for(arguments));
  overload.finish(stack, std::move(result));
}

}  // namespace tk
