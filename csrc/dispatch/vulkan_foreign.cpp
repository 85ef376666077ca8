// Calls that mix a Vulkan tensor with one of another kind, whose kernels would follow its pointer.

#include <torch/csrc/autograd/autograd_not_implemented_fallback.h>
#include <torch/library.h>

namespace tk {
namespace {

using c10::DispatchKey;

// A kind of tensor that Vulkan does not have: its key on the CPU, and beside a Vulkan tensor. See
// kVulkanKeys.
struct ForeignKind {
  DispatchKey alone;
  DispatchKey mixed;
};

constexpr auto kForeignKinds = std::to_array<ForeignKind>({
    {DispatchKey::SparseCPU, DispatchKey::SparseVE},
    {DispatchKey::SparseCsrCPU, DispatchKey::SparseCsrVE},
    {DispatchKey::QuantizedCPU, DispatchKey::QuantizedVE},
    {DispatchKey::NestedTensorCPU, DispatchKey::NestedTensorVE},
});

bool serves_every_device(const c10::OperatorHandle& op) {
  return op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd) ||
         op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutogradNonFunctional);
}

void refuse_foreign_kind(const c10::OperatorHandle& op, c10::Stack* /*stack*/) {
  TORCH_CHECK(false, op.schema().name(),
              ": Expected all tensors to be on the same device, but found a sparse, quantized or "
              "nested one beside one on vulkan, which has only plain strided tensors; use .cpu()");
}

torch::CppFunction refusal(const ForeignKind& kind) {
  return torch::dispatch(kind.mixed,
                         torch::CppFunction::makeFromBoxedFunction<refuse_foreign_kind>());
}

}  // namespace

TORCH_LIBRARY_IMPL(_, AutogradVE, m) {
  m.fallback(torch::autograd::basicAutogradNotImplementedFallback());
}

TORCH_LIBRARY_IMPL(_, CatchAll, m) {
  for (const ForeignKind& kind : kForeignKinds) m.fallback(refusal(kind));
}

// A kernel for every device outranks a fallback, though it is not meant for these tensors either.
TORCH_LIBRARY_FRAGMENT(aten, m) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = name.getNamespace() == "aten" ? dispatcher.findSchema(name) : std::nullopt;
    if (!op || !serves_every_device(*op)) continue;
    for (const ForeignKind& kind : kForeignKinds) {
      if (op->hasKernelForDispatchKey(kind.alone))
        m.impl(c10::toString(name).c_str(), refusal(kind));
    }
  }
}

}  // namespace tk
