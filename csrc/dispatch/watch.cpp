// What a FusionScope does to aten's operators. One in our table passes through autograd as usual,
// and is caught below it. Any other ends the chain first, unless it is only a view or made of
// others.

#include <ATen/SavedTensorHooks.h>
#include <torch/csrc/autograd/function.h>

#include "dispatch/autocast.h"
#include "dispatch/boxed.h"
#include "dispatch/fusion_scope.h"
#include "dispatch/run.h"
#include "fuse/recording.h"

namespace tk {
namespace {

using c10::DispatchKey;
using torch::autograd::variable_list;

// A gradient is PyTorch's own formula, so it follows the installed version in every tie. Running
// the node inside a scope makes one kernel of that formula and of the sum over broadcast dims after
// it.
//
// A node that raises leaves its scope here until the next one replaces it. It is never destroyed
// with the thread, whose recording may be gone by then.
thread_local FusionScope* backward_scope = nullptr;

std::unique_ptr<FusionScope> take_scope() {
  return std::unique_ptr<FusionScope>(std::exchange(backward_scope, nullptr));
}

struct OpenScope final : torch::autograd::FunctionPreHook {
  variable_list operator()(const variable_list& gradients) override {
    take_scope().reset();
    backward_scope = new FusionScope;
    return gradients;
  }
  void compiled_args(torch::dynamo::autograd::CompiledNodeArgs& /*args*/) const override {}
};

struct CloseScope final : torch::autograd::FunctionPostHook {
  variable_list operator()(const variable_list& gradients,
                           const variable_list& /*given*/) override {
    if (const auto scope = take_scope()) scope->finish();
    return gradients;
  }
  void compiled_args(torch::dynamo::autograd::CompiledNodeArgs& /*args*/) const override {}
};

void fuse_backward(const at::Tensor& result) {
  if (!result.defined() || result.is_cpu() || result.is_view()) return;
  // Unpacking what it saved would run a user's code, such as a checkpoint's, inside the scope.
  if (at::SavedTensorDefaultHooks::get_hooks()) return;
  const auto& node = result.grad_fn();
  if (!node || !node->post_hooks().empty()) return;
  node->add_pre_hook(std::make_unique<OpenScope>());
  node->add_post_hook(std::make_unique<CloseScope>());
}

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

bool is_transparent(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  return !schema.is_mutable() && (is_composite(op) || schema.hasAnyAliasInfo());
}

// It reads and writes no tensor that exists, so the chain may go on past it.
bool is_factory(const c10::OperatorHandle& op) {
  const auto is_tensor = [](const c10::Argument& argument) {
    return argument.type()->kind() == c10::TypeKind::TensorType;
  };
  return op.hasKernelForDispatchKey(DispatchKey::BackendSelect) &&
         std::ranges::none_of(op.schema().arguments(), is_tensor);
}

void run_outside(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack& stack) {
  if (Recording* const recording = FusionScope::recording();
      recording != nullptr && !is_factory(op)) {
    recording->flush(op.schema().name() + " cannot be fused");
  }
  const FusionPause pause;
  op.redispatchBoxed(keys.remove(kCatchKey), &stack);
}

void catch_call(const Overload& overload, c10::DispatchKeySet keys, c10::Stack& stack) {
  std::shared_ptr<Call> call = describe_stack(overload, stack);
  const bool is_ours =
      !call->error && (call->device.is_cpu() ||
                       (has_kernels(call->device) && call->can_run_on(*backend_for(call->device))));
  if (!is_ours) return run_outside(overload.twin, keys, stack);
  run(std::move(call), stack);
}

bool is_caught(const Overload& overload, c10::DispatchKeySet keys) {
  // On the CPU it is the parts of a composite that can be fused.
  if (keys.has(DispatchKey::CPU) && is_composite(overload.twin)) return false;
  return reaches_devices(overload, Operator::kFused) ||
         (keys.has(DispatchKey::Vulkan) && reaches_devices(overload, Operator::kFusedOnVulkan));
}

void watch(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  keys = keys.remove(kCatchKey) & after(kWatchKey);
  static constexpr c10::DispatchKeySet kPassable{DispatchKey::Conjugate, DispatchKey::Negative,
                                                 DispatchKey::AutocastCPU,
                                                 DispatchKey::AutocastCUDA, kAutocastKey};
  const c10::DispatchKeySet extra = unusual(keys);
  if (FusionScope::recording() == nullptr || (extra.raw_repr() & ~kPassable.raw_repr()) != 0) {
    return run_outside(op, keys, *stack);
  }
  const Overload* const overload = overload_of(op);
  if (overload == nullptr || !is_caught(*overload, keys)) {
    return is_transparent(op) ? op.redispatchBoxed(keys, stack) : run_outside(op, keys, *stack);
  }
  const bool differentiated = needs_autograd(*overload, *stack);
  if (!differentiated && overload->written < 0 && extra.raw_repr() == 0) {
    return catch_call(*overload, keys & c10::after_ADInplaceOrView_keyset, *stack);
  }
  // BackendSelect works out the keys anew, from the thread's.
  std::optional<c10::impl::IncludeDispatchKeyGuard> included;
  if (keys.has(DispatchKey::BackendSelect)) included.emplace(kCatchKey);
  op.redispatchBoxed(keys.add(kCatchKey), stack);
  if (differentiated) fuse_backward(std::span(*stack).last(overload->results).front().toTensor());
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
