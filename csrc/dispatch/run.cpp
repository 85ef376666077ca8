#include "dispatch/run.h"

#include <ATen/core/grad_mode.h>

#include "cpu/reference.h"
#include "cuda/backend.h"
#include "dispatch/boxed.h"
#include "dispatch/fusion_scope.h"
#include "fuse/recording.h"
#include "ops/execute.h"
#include "ops/overlap.h"
#include "vulkan/runtime.h"

namespace tk {
namespace {

// An in-place call on a tensor that overlaps itself is made on a copy, and copied back.
template <typename Run>
void apart_from_self(const Overload& overload, c10::Stack& stack, const Run& run) {
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  if (!updates_overlapping_self(overload, arguments)) return run(/*changed=*/false);
  const at::Tensor self = arguments.front().toTensor();
  arguments.front() = self.clone();
  run(/*changed=*/true);
  stack.back() = self.copy_(stack.back().toTensor());
}

}  // namespace

bool has_kernels(c10::Device device) {
  return device.is_vulkan() || (device.is_cuda() && !cuda::is_rocm());
}

Backend* backend_for(c10::Device device) {
  if (!has_kernels(device)) return nullptr;
  return device.is_cuda() ? &cuda::backend(device.index()) : &vulkan::backend(device.index());
}

std::shared_ptr<Call> describe_stack(const Overload& overload, c10::Stack& stack) {
  const ArgumentList arguments = overload.arguments(stack);
  return describe(overload, arguments, device_of(arguments));
}

void run(std::shared_ptr<Call> call, c10::Stack& stack) {
  std::optional<FusionPause> pause;
  if (Recording* const recording = FusionScope::recording()) {
    if (recording->record(call, stack)) return;
    pause.emplace();
  }
  const Overload& overload = *call->overload;
  const ArgumentList arguments = overload.arguments(stack);
  for (const c10::IValue& output : overload.outputs(arguments)) Tripwire::trip(output.toTensor());
  for (const int argument : call->updated)
    for_each_tensor(arguments[argument], [](const at::Tensor& tensor) { Tripwire::trip(tensor); });
  if (call->device.is_cpu()) return run_reference(overload, stack);
  const OnDevice on_device(call->device);
  Backend& backend = *backend_for(call->device);
  apart_from_self(overload, stack, [&](bool changed) {
    execute(changed ? describe_stack(overload, stack) : std::move(call), stack, backend);
  });
}

void run_reference(const Overload& overload, c10::Stack& stack) {
  apart_from_self(overload, stack, [&](bool /*changed*/) { cpu::run(overload, stack); });
}

bool is_transfer(const Overload& overload, c10::Stack& stack) {
  const ArgumentList arguments = overload.arguments(stack);
  return overload.op->has(Operator::kCopies) &&
         arguments[0].toTensor().device() != arguments[1].toTensor().device();
}

bool needs_autograd(ArgumentList arguments) {
  bool needs = false;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      needs = needs || (tensor.unsafeGetTensorImpl()->autograd_meta() != nullptr &&
                        ((tensor.requires_grad() && at::GradMode::is_enabled()) ||
                         tensor._fw_grad(/*level=*/0).defined()));
    });
  }
  return needs;
}

}  // namespace tk
