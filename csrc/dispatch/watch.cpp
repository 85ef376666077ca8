// What a FusionScope does to aten's operators. One in our table passes through autograd as usual,
// and is caught below it. What becomes of any other depends on its Role.

#include <ATen/SequenceNumber.h>
#include <c10/util/ScopeExit.h>

#include "dispatch/assembly.h"
#include "dispatch/autocast.h"
#include "dispatch/backward.h"
#include "dispatch/boxed.h"
#include "dispatch/fusion_scope.h"
#include "dispatch/gain.h"
#include "dispatch/roles.h"
#include "dispatch/run.h"
#include "dispatch/writes.h"
#include "fuse/deferred.h"

namespace tk {
namespace {

using c10::DispatchKey;

// The keys left once those of plain tensors on our devices are taken away.
c10::DispatchKeySet unusual(c10::DispatchKeySet keys) {
  static constexpr c10::DispatchKeySet kUsual{DispatchKey::CPU,
                                              DispatchKey::CUDA,
                                              DispatchKey::Vulkan,
                                              DispatchKey::BackendSelect,
                                              DispatchKey::ADInplaceOrView,
                                              DispatchKey::AutogradOther,
                                              DispatchKey::AutogradVE,  // see kVulkanKeys
                                              DispatchKey::AutogradCPU};
  return {c10::DispatchKeySet::RAW, keys.raw_repr() & ~kUsual.raw_repr()};
}

ArgumentList arguments_of(const c10::OperatorHandle& op, c10::Stack& stack) {
  return std::span(stack).last(op.schema().arguments().size());
}

void run_outside(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack& stack,
                 std::string_view reason = "cannot be fused") {
  if (Recording* const recording = FusionScope::recording()) {
    recording->make_way(op.schema().name(), reason, arguments_of(op, stack));
    trip_written(op.schema(), arguments_of(op, stack));
  }
  const FusionPause pause;
  op.redispatchBoxed(keys.remove(kCatchKey), &stack);
}

// For an operator, or a kind of tensor, whose code may do anything.
void run_after_chain(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack& stack) {
  if (Recording* const recording = FusionScope::recording())
    recording->flush(op.schema().name() + " cannot be fused");
  run_outside(op, keys, stack);
}

void catch_call(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack) {
  const Saving saving(false);
  Recording& recording = *FusionScope::thread_recording();
  if (!may_gain(recording, overload.arguments(stack)))
    return run_outside(overload.twin, keys, stack);
  std::shared_ptr<Call> call = describe_stack(overload, stack);
  const bool is_ours =
      !call->error && (call->device.is_cpu() ||
                       (has_kernels(call->device) && call->can_run_on(*backend_for(call->device))));
  if (!is_ours) return run_outside(overload.twin, keys, stack);
  if (sum_in_stages(*call, stack)) return;
  if (!overload.op->has(Operator::kJoins)) return run(std::move(call), stack);
  if (!join_parts(*call, recording, stack)) run_outside(overload.twin, keys, stack);
}

bool is_caught(const Overload& overload, c10::DispatchKeySet keys) {
  // On the CPU it is the parts of a composite that can be fused.
  if (keys.has(DispatchKey::CPU) && is_composite(overload.twin)) return false;
  return reaches_devices(overload, Operator::kFused) ||
         (keys.has(DispatchKey::Vulkan) && reaches_devices(overload, Operator::kFusedOnVulkan));
}

bool reaches_autograd(c10::DispatchKeySet keys) {
  return keys.has(DispatchKey::AutogradFunctionality) || keys.has(DispatchKey::AutogradOther);
}

void watch_row(const Overload& overload, const Recording& recording, c10::DispatchKeySet keys,
               c10::Stack& stack) {
  const bool differentiated = reaches_autograd(keys) && needs_autograd(overload, stack);
  if (!differentiated && overload.written < 0 && unusual(keys).raw_repr() == 0)
    return catch_call(overload, keys & c10::after_ADInplaceOrView_keyset, stack);
  // For a factory, BackendSelect works out the keys anew, from the thread's.
  std::optional<c10::impl::IncludeDispatchKeyGuard> included;
  if (keys.has(DispatchKey::BackendSelect) && overload.written < 0) included.emplace(kCatchKey);
  const bool saves = differentiated && recording.keeps_reprises && !is_composite(overload.twin) &&
                     !overload.has_out();
  if (saves) offer_doubles(overload.arguments(stack).subspan(overload.in_place() ? 1 : 0));
  const Saving saving(saves);
  overload.twin.redispatchBoxed(keys.add(kCatchKey), &stack);
}

// Its parts pass through the dispatcher from the top, and so do all that autograd would.
void watch_foreach(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack& stack) {
  const ArgumentList arguments = arguments_of(op, stack);
  const c10::Device device = device_of(arguments);
  if (needs_autograd(arguments) || (!device.is_cpu() && !has_kernels(device)))
    return run_outside(op, keys, stack);
  op.callBoxedForDispatchKey(DispatchKey::CompositeExplicitAutograd, stack);
}

// Returns whether the gradient of what it gives can be part of a chain.
bool watch_by_role(const c10::OperatorHandle& op, Recording& recording, c10::DispatchKeySet keys,
                   c10::Stack& stack) {
  const Role role = role_of(op);
  switch (role) {
    case Role::kOutside:
      run_outside(op, keys, stack);
      break;
    case Role::kForeign:
      run_after_chain(op, keys, stack);
      break;
    case Role::kForeach:
      watch_foreach(op, keys, stack);
      break;
    case Role::kParts:
      op.redispatchBoxed(keys, &stack);
      break;
    case Role::kView:
    case Role::kEmpty:
      if (role == Role::kView ? view_pending(op, keys, stack) : make_blank(op, recording, stack))
        break;
      const FusionPause pause;
      op.redispatchBoxed(keys, &stack);
  }
  return role == Role::kView || (role == Role::kParts && !is_composite(op));
}

void watch(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  keys = keys.remove(kCatchKey) & after(kWatchKey);
  static constexpr c10::DispatchKeySet kPassable{DispatchKey::Conjugate, DispatchKey::Negative,
                                                 DispatchKey::AutocastCPU,
                                                 DispatchKey::AutocastCUDA, kAutocastKey};
  const auto restore =
      c10::make_scope_exit([denies = deny_storage(false)] { deny_storage(denies); });
  Recording* const recording = FusionScope::recording();
  if (recording == nullptr || (unusual(keys).raw_repr() & ~kPassable.raw_repr()) != 0)
    return run_after_chain(op, keys, *stack);

  const uint64_t first_node = at::sequence_number::peek();
  const Overload* const overload = overload_of(op);
  if (overload != nullptr && is_caught(*overload, keys)) {
    watch_row(*overload, *recording, keys, *stack);
  } else if (!watch_by_role(op, *recording, keys, *stack)) {
    return;
  }
  fuse_backward(std::span(*stack).last(op.schema().returns().size()), first_node,
                /*across=*/recording->keeps_reprises);
}

}  // namespace

TORCH_LIBRARY_IMPL(_, DeferredInit, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<watch>());
}

TORCH_LIBRARY_IMPL(aten, CustomRNGKeyId, m) {
  for (const Overload& overload : overloads()) {
    if (!is_caught(overload, c10::DispatchKeySet(DispatchKey::Vulkan))) continue;
    m.impl(overload.full_name().c_str(),
           boxed(kCatchKey,
                 [&](auto& /*op*/, auto keys, auto& stack) { catch_call(overload, keys, stack); }));
  }
}

}  // namespace tk
