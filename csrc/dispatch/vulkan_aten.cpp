// aten's operators on Vulkan tensors: our kernels for those in the table, then PyTorch's
// decompositions, and the CPU for the rest.

#include "composites/index_lists.h"
#include "dispatch/boxed.h"
#include "dispatch/decompose.h"
#include "dispatch/fallback.h"
#include "dispatch/run.h"
#include "dispatch/trips.h"
#include "fuse/tripwire.h"
#include "vulkan/runtime.h"
#include "vulkan/transfer.h"

namespace tk {
namespace {

using c10::DispatchKey;

// Whether the kernels can run the call on its device, which may have no float64 arithmetic.
// Raises if the call is invalid.
bool is_supported(const Call& call) {
  try {
    call.raise_any_error();
  } catch (const Unsupported&) {
    return false;
  }
  return call.plan || call.can_run_on(*backend_for(call.device));
}

void copy_in_place(const Overload& overload, c10::Stack& stack) {
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  const at::Tensor& to = arguments[0].toTensor();
  const at::Tensor& from = arguments[1].toTensor();
  const auto copy = [&] {
    Tripwire::trip(to);
    vulkan::copy_through_host(to, from);
  };
  if (is_transfer(overload, stack) || to.numel() == 0 || from._is_zerotensor()) {
    copy();
  } else {
    // The kernels move any dtype. The host converts those that they cannot.
    std::shared_ptr<Call> call = describe_stack(overload, stack);
    if (is_supported(*call)) return run(std::move(call), stack);
    start_trip(overload.twin.schema().name(), copy);
  }
  torch::jit::drop(stack, overload.arity - 1);
}

void on_vulkan(const Overload& overload, c10::Stack& stack) {
  // aten lets a ZeroTensor through to mul.Scalar and the like, counting on its own way of building
  // those to keep the result a ZeroTensor.
  if ((any_tensor(overload, stack, std::mem_fn(&at::Tensor::_is_zerotensor)) &&
       overload.twin.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd)) ||
      (overload.op->has(Operator::kUntraced) &&
       c10::impl::tls_is_dispatch_key_included(DispatchKey::Tracer))) {
    return overload.twin.callBoxedForDispatchKey(DispatchKey::CompositeExplicitAutograd, stack);
  }
  for (c10::IValue& argument : overload.arguments(stack)) {
    if (argument.isDevice() && argument.toDevice() == c10::Device(c10::kVulkan))
      argument = c10::Device(c10::kVulkan, vulkan::current_device());
  }
  std::shared_ptr<Call> call = describe_stack(overload, stack);
  if (call->error && write_value_to_cpu(overload.twin, stack)) return;
  if (!is_supported(*call)) return on_host(overload.twin, &stack);
  run(std::move(call), stack);
}

void index_on_vulkan(const Overload& overload, c10::Stack& stack) {
  if (fill_under_mask(overload, stack)) return;
  resolve_index_list(overload, stack);
  on_vulkan(overload, stack);
}

// aten's composite for devices with no kernel would run at autograd's key, ahead of ours. It is
// kept for when the call is itself differentiated, unless there is a formula for that.
torch::CppFunction past_composite(const Overload& overload) {
  const bool has_formula = is_composite(overload.twin) && !overload.op->has(Operator::kByParts);
  return boxed(DispatchKey::AutogradOther, [&, has_formula](auto& op, auto keys, auto& stack) {
    if (!needs_autograd(overload, stack))
      return op.redispatchBoxed(keys & c10::after_autograd_keyset, &stack);
    op.callBoxedForDispatchKey(
        has_formula ? DispatchKey::Autograd : DispatchKey::CompositeImplicitAutograd, stack);
  });
}

void outside_table(const c10::OperatorHandle& op, c10::Stack* stack) {
  if (!run_decomposed(op, *stack)) on_host(op, stack);
}

}  // namespace

TORCH_LIBRARY_IMPL(_, Vulkan, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<outside_table>());
}

TORCH_LIBRARY_IMPL(aten, AutogradOther, m) {
  for (const Overload& overload : overloads()) {
    if (reaches_devices(overload, Operator::kOnVulkan) &&
        overload.twin.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd)) {
      m.impl(overload.full_name().c_str(), past_composite(overload));
    }
  }
}

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  for (const Overload& overload : overloads()) {
    if (!reaches_devices(overload, Operator::kOnVulkan)) continue;
    auto* const kernel = overload.op->has(Operator::kCopies) && overload.in_place() ? copy_in_place
                         : takes_index_list(overload) ? index_on_vulkan
                                                      : on_vulkan;
    m.impl(
        overload.full_name().c_str(),
        boxed(DispatchKey::Vulkan, [&overload, kernel](auto& /*op*/, auto /*keys*/, auto& stack) {
          kernel(overload, stack);
        }));
  }
}

}  // namespace tk
