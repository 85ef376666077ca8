#pragma once

#include "dispatch/boxed.h"

namespace tk {

/// Puts `handles(stack)` in front of an aten operator's kernel for `key`, for good. That kernel
/// runs if it returns false. No other thread may be running the operator meanwhile.
template <typename Handler>
void intercept(const c10::OperatorHandle& op, c10::DispatchKey key, const Handler& handles) {
  // Replacing a kernel is the point here, so PyTorch's warning about it is dropped. It is given
  // only once unless it is always given, and that once is left for the program's own mistakes.
  const c10::WarningUtils::WarnAlways always;
  struct Silence final : c10::WarningHandler {
    void process(const c10::Warning& /*warning*/) override {}
  } silence;
  const c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  static auto* const kLibrary =
      new torch::Library(torch::Library::IMPL, "aten", std::nullopt, __FILE__, __LINE__);
  const auto original =
      std::make_shared<c10::SafeKernelFunction>(op.getComputedKernelForDispatchKey(key));
  kLibrary->impl(c10::toString(op.operator_name()).c_str(),
                 boxed(key, [handles, original](auto& called, auto keys, auto& stack) {
                   if (!handles(stack)) original->callBoxed(called, keys, &stack);
                 }));
}

}  // namespace tk
