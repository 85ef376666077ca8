#include "ops/execute.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>

#include "engine/keys.h"
#include "ops/overlap.h"
#include "ops/tensors_in.h"

namespace tk {
namespace {

// Resizes the outputs and separates the inputs from them. Either makes it another call.
void prepare_outputs(std::shared_ptr<Call>& call, std::span<c10::IValue> arguments) {
  const Overload& overload = *call->overload;
  const std::span<c10::IValue> outputs = overload.outputs(arguments);
  bool changed = false;
  for (size_t number = 0; number < outputs.size(); ++number) {
    const Result& result = call->results[number];
    const at::Tensor& out = outputs[number].toTensor();
    changed |= separate_inputs(overload, arguments, out, result.resizes) || result.resizes;
    if (!result.resizes) continue;
    at::native::resize_output(out, result.sizes);
    out.unsafeGetTensorImpl()->set_sizes_and_strides(result.sizes, result.strides);
  }
  if (changed) {
    call = describe(overload, arguments, call->device);
    call->raise_any_error();
  }
}

const void* data_of(const c10::IValue& argument) {
  const bool has_data = argument.isTensor() && argument.toTensor().defined();
  return has_data ? argument.toTensor().const_data_ptr() : nullptr;
}

}  // namespace

c10::DispatchKeySet keys_for(c10::Device device) {
  if (device.is_vulkan()) return kVulkanKeys;
  return c10::DispatchKeySet(c10::computeDispatchKey(std::nullopt, at::kStrided, device));
}

at::Tensor allocate(const Result& result, c10::Device device, c10::Allocator& allocator) {
  if (result.dtype == ScalarType::Undefined) return {};
  return at::detail::empty_strided_generic(result.sizes, result.strides, &allocator,
                                           keys_for(device), result.dtype);
}

void execute(std::shared_ptr<Call> call, c10::Stack& stack, Backend& backend) {
  const Overload& overload = *call->overload;
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  c10::SmallVector<at::Tensor, 3> results;
  if (overload.written >= 0) {
    prepare_outputs(call, arguments);
    for (const c10::IValue& output : overload.outputs(arguments))
      results.push_back(output.toTensor());
  } else {
    for (const Result& result : call->results)
      results.push_back(allocate(result, call->device, backend.allocator()));
  }
  // After the allocation, which refuses an absurd size far sooner than it could be planned.
  if (!call->plan || &call->plan->backend() != &backend)
    call->plan.emplace(call->programs, call->scratch_bytes, backend);

  // Outputs first: one that is copy-on-write moves when it is asked for, and an input may be the
  // same.
  c10::SmallVector<const void*, 16> buffers(arguments.size());
  for (const at::Tensor& result : results)
    buffers.push_back(result.defined() ? result.mutable_data_ptr() : nullptr);
  for (const int argument : call->updated)
    for_each_tensor(arguments[argument],
                    [](const at::Tensor& tensor) { tensor.mutable_data_ptr(); });
  for (size_t index = 0; index < arguments.size(); ++index) {
    buffers[index] = data_of(arguments[index]);
    if (!holds_tensors(arguments[index])) continue;
    for (const c10::IValue& item : arguments[index].toListRef()) buffers.push_back(data_of(item));
  }
  call->plan->run(buffers, call->constants_for(arguments));
  overload.finish(stack, results);
}

}  // namespace tk
