#include "dispatch/accelerate.h"

#include <c10/util/CallOnce.h>

#include "dispatch/boxed.h"
#include "dispatch/run.h"

namespace tk {
namespace {

std::atomic<int> accelerations = 0;

// PyTorch's compiler contracts complex products as it likes, so ours would not have the same bits.
bool takes(const Call& call) {
  return !call.error && call.device.is_cuda() && !call.program.computes_with_complex();
}

// Replacing a kernel is the point here, so PyTorch's warning about it is dropped.
struct Silence final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// The dispatcher's tables cannot change safely while operators run, so they are changed once, and
// from then on a counter decides.
void take_over() {
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard quiet(&silence);
  static auto* const kLibrary =
      new torch::Library(torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__);
  for (const Overload& overload : overloads()) {
    if (!reaches_devices(overload)) continue;
    const auto original = std::make_shared<c10::SafeKernelFunction>(
        overload.twin.getComputedKernelForDispatchKey(c10::DispatchKey::CUDA));
    kLibrary->impl(
        overload.full_name().c_str(),
        boxed(c10::DispatchKey::CUDA, [&overload, original](auto& op, auto keys, auto& stack) {
          if (accelerations.load(std::memory_order_relaxed) > 0 && !is_transfer(overload, stack)) {
            if (auto call = describe_stack(overload, stack); takes(*call))
              return run(std::move(call), stack);
          }
          original->callBoxed(op, keys, &stack);
        }));
  }
}

}  // namespace

Acceleration::Acceleration() {
  static c10::once_flag once;
  c10::call_once(once, take_over);
  ++accelerations;
}

Acceleration::~Acceleration() { --accelerations; }

}  // namespace tk
