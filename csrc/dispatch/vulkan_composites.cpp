// The operators outside the table that aten builds from others for a device that it does not know,
// in a way that is wrong for Vulkan.

#include "dispatch/boxed.h"
#include "dispatch/fallback.h"

namespace tk {
namespace {

using c10::DispatchKey;

struct Replacement {
  const char* name;
  const char* overload;
};

constexpr auto kReplacements = std::to_array<Replacement>({
    // It skips a check.
    {"aten::mode", "values"},
    {"aten::addr_", ""},
    // It overflows on the way to a finite result.
    {"aten::ldexp", "Tensor"},
    {"aten::ldexp", "out"},
    // It calls a kernel that only PyTorch's own devices have.
    {"aten::kaiser_window", ""},
    {"aten::kaiser_window", "periodic"},
    {"aten::kaiser_window", "beta"},
});

// Composites that follow their arguments' pointers on the host, whatever the device.
bool is_host_only(const c10::OperatorHandle& op) {
  const std::string& name = op.schema().name();
  return is_composite(op) &&
         (name.starts_with("aten::fbgemm_") || name.starts_with("aten::_sobol_engine_") ||
          name == "aten::choose_qparams_optimized");
}

void refuse_host_only(const c10::OperatorHandle& op, c10::Stack* /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, op.schema().name(),
                              " takes only plain CPU tensors; move its arguments with .cpu()");
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  for (const Replacement& replaced : kReplacements) {
    const auto op =
        c10::Dispatcher::singleton().findSchemaOrThrow(replaced.name, replaced.overload);
    TORCH_INTERNAL_ASSERT(overload_of(op) == nullptr, replaced.name, " is in the table");
    m.impl(c10::toString(op.operator_name()).c_str(),
           torch::CppFunction::makeFromBoxedFunction<on_host>());
  }
}

TORCH_LIBRARY_FRAGMENT(aten, m) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = name.getNamespace() == "aten" ? dispatcher.findSchema(name) : std::nullopt;
    if (!op || !is_host_only(*op)) continue;
    for (const auto key :
         {DispatchKey::Vulkan, DispatchKey::AutogradOther, DispatchKey::AutogradVE}) {
      m.impl(c10::toString(name).c_str(),
             torch::dispatch(key, torch::CppFunction::makeFromBoxedFunction<refuse_host_only>()));
    }
  }
}

}  // namespace tk
