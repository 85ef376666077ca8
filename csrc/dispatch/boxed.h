#pragma once

#include <torch/library.h>

#include "ops/table.h"
#include "ops/tensors_in.h"

namespace tk {

/// `kernel(op, keys, stack)` as the dispatcher's kernel for `key`.
template <typename Kernel>
torch::CppFunction boxed(c10::DispatchKey key, Kernel kernel) {
  class Functor final : public c10::OperatorKernel {
   public:
    explicit Functor(Kernel kernel) : kernel_(std::move(kernel)) {}

    void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                    c10::Stack* stack) const {
      kernel_(op, keys, *stack);
    }

   private:
    Kernel kernel_;
  };
  return torch::dispatch(
      key, torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Functor>(std::move(kernel))));
}

/// The keys that the dispatcher has yet to pass once it is at `key`.
constexpr c10::DispatchKeySet after(c10::DispatchKey key) {
  return {c10::DispatchKeySet::FULL_AFTER, key};
}

/// Whether `holds` is true of any defined tensor among the overload's arguments.
template <typename Predicate>
bool any_tensor(const Overload& overload, c10::Stack& stack, const Predicate& holds) {
  bool found = false;
  for (const c10::IValue& argument : overload.arguments(stack))
    for_each_tensor(argument, [&](const at::Tensor& tensor) { found = found || holds(tensor); });
  return found;
}

/// Whether aten builds this overload from others above autograd, so that no back end sees it. A
/// few, such as silu_backward, are built so only for devices that have no kernel, and do not count.
inline bool is_composite(const c10::OperatorHandle& op) {
  return op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
         !op.hasKernelForDispatchKey(c10::DispatchKey::CPU);
}

/// Whether a door needs a kernel under this overload's aten name.
inline bool reaches_devices(const Overload& overload, Operator::Door door) {
  // One with a gradient of its own, such as _fused_rms_norm, is meant to have kernels.
  return overload.op->has(door) &&
         (!is_composite(overload.twin) ||
          overload.twin.hasKernelForDispatchKey(c10::DispatchKey::Autograd));
}

}  // namespace tk
