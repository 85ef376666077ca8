// The tk operators: their schemas, and what each dispatch key does with them.

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/PythonFallbackKernel.h>
#include <torch/csrc/autograd/variable.h>

#include "dispatch/autocast.h"
#include "dispatch/boxed.h"
#include "dispatch/fusion_scope.h"
#include "dispatch/gain.h"
#include "dispatch/run.h"
#include "fuse/recording.h"
#include "ops/align.h"

namespace tk {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;
using c10::OperatorHandle;
using c10::Stack;

void on_cpu(const Overload& overload, const OperatorHandle& /*op*/, DispatchKeySet /*keys*/,
            Stack& stack) {
  const at::AutoDispatchBelowADInplaceOrView below;
  if (const Recording* const recording = FusionScope::recording();
      recording != nullptr && may_gain(*recording, overload.arguments(stack))) {
    if (auto call = describe_stack(overload, stack); !call->error)
      return run(std::move(call), stack);
  }
  run_reference(overload, stack);
}

void on_gpu(const Overload& overload, const OperatorHandle& /*op*/, DispatchKeySet /*keys*/,
            Stack& stack) {
  if (is_transfer(overload, stack)) {
    const at::AutoDispatchBelowADInplaceOrView below;
    return overload.call_twin(stack);
  }
  if (!has_kernels(device_of(overload.arguments(stack)))) {
    const at::AutoDispatchBelowADInplaceOrView below;
    return run_reference(overload, stack);
  }
  std::shared_ptr<Call> call = describe_stack(overload, stack);
  call->raise_any_error();
  run(std::move(call), stack);
}

void as_twin(const Overload& overload, const OperatorHandle& /*op*/, DispatchKeySet /*keys*/,
             Stack& stack) {
  overload.call_twin(stack);
}

void on_other_backend(const Overload& overload, const OperatorHandle& /*op*/,
                      DispatchKeySet /*keys*/, Stack& stack) {
  any_tensor(overload, stack, [&](const at::Tensor& tensor) {
    TORCH_CHECK_NOT_IMPLEMENTED(
        tensor.layout() == at::kStrided, "tk::", overload.name,
        " does not take sparse or other non-strided tensors, and got layout ", tensor.layout(),
        "; convert it with .to_dense()");
    return false;
  });
  const at::AutoDispatchBelowADInplaceOrView below;
  overload.call_twin(stack);
}

// Lets the twin do what PyTorch does above the back end, and catches it again for our kernels.
void through_twin(const Overload& overload, const OperatorHandle& /*op*/, DispatchKeySet /*keys*/,
                  Stack& stack) {
  if (device_of(overload.arguments(stack)).is_cpu() && FusionScope::recording() == nullptr) {
    return run_reference(overload, stack);
  }
  const FusionScope scope;
  overload.call_twin(stack);
  scope.finish();
}

void on_autograd(const Overload& overload, const OperatorHandle& op, DispatchKeySet keys,
                 Stack& stack) {
  if (needs_autograd(overload, stack)) return through_twin(overload, op, keys, stack);
  op.redispatchBoxed(keys & c10::after_autograd_keyset, &stack);
}

void on_write(const Overload& overload, const OperatorHandle& op, DispatchKeySet keys,
              Stack& stack) {
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, &stack);
  }
  for (const c10::IValue& result : std::span(stack).last(overload.results))
    torch::autograd::impl::bump_version(result.toTensor());
}

// Tensor subclasses know aten's operators and not ours. So fake tensors, DTensors and the tracers
// of torch.compile get the twin, and Inductor fuses it like any other. Modes still see tk's name.
void on_python(const Overload& overload, const OperatorHandle& op, DispatchKeySet keys,
               Stack& stack) {
  if (any_tensor(overload, stack, [](const at::Tensor& tensor) {
        return tensor.key_set().has(DispatchKey::Python);
      })) {
    return overload.call_twin(stack);
  }
  const at::impl::MaybeSetTLSOnEntryGuard snapshot;
  op.redispatchBoxed(keys & after(DispatchKey::PythonTLSSnapshot), &stack);
}

void define(torch::Library& library, const Overload& overload) {
  const c10::FunctionSchema& twin = overload.twin.schema();
  c10::FunctionSchema schema = twin.cloneWithName("tk::" + overload.name, twin.overload_name());
  schema.setAliasAnalysis(c10::AliasAnalysisKind::FROM_SCHEMA);
  library.def(std::move(schema), {at::Tag::pt2_compliant_tag});

  const std::string name = overload.full_name();
  const auto on = [&](DispatchKey key, auto* kernel) {
    library.impl(name.c_str(), boxed(key, [&overload, kernel](auto& op, auto keys, auto& stack) {
                   kernel(overload, op, keys, stack);
                 }));
  };
  const bool from_parts = std::holds_alternative<std::monostate>(overload.op->meaning);
  on(DispatchKey::CPU, from_parts ? through_twin : on_cpu);
  on(DispatchKey::CUDA, from_parts ? through_twin : on_gpu);
  on(DispatchKey::Vulkan, from_parts ? through_twin : on_gpu);
  on(DispatchKey::Meta, on_other_backend);
  on(DispatchKey::CompositeExplicitAutograd, on_other_backend);
  on(DispatchKey::Autograd, on_autograd);
  on(DispatchKey::PythonTLSSnapshot, on_python);
  on(DispatchKey::FuncTorchDynamicLayerFrontMode, as_twin);
  on(DispatchKey::Batched, as_twin);
  on(DispatchKey::Functionalize, as_twin);
  if (overload.written >= 0) on(DispatchKey::ADInplaceOrView, on_write);
  for (const DispatchKey key : {DispatchKey::AutocastCPU, DispatchKey::AutocastCUDA}) {
    if (overload.twin.hasKernelForDispatchKey(key)) on(key, through_twin);
  }
  if (overload.twin.hasKernelForDispatchKey(DispatchKey::AutocastCUDA))
    on(kAutocastKey, through_twin);
  // The back end kernels see to these themselves.
  for (const DispatchKey key :
       {DispatchKey::Conjugate, DispatchKey::Negative, kWatchKey, kCatchKey}) {
    library.impl(name.c_str(), torch::dispatch(key, torch::CppFunction::makeFallthrough()));
  }
}

}  // namespace

TORCH_LIBRARY(tk, m) {
  for (const Overload& overload : overloads()) {
    if (overload.op->has(Operator::kNamed)) define(m, overload);
  }
  m.def("align(Tensor(a) other, Tensor self, int axis) -> Tensor(a)", {at::Tag::pt2_compliant_tag});
  m.impl("align", torch::dispatch(DispatchKey::CompositeImplicitAutograd, align_dims));
  m.impl("align", torch::dispatch(DispatchKey::FuncTorchDynamicLayerFrontMode, align_dims));
}

}  // namespace tk
