#include "dispatch/accelerate.h"

#include <c10/util/CallOnce.h>

#include "dispatch/intercept.h"
#include "dispatch/run.h"

namespace tk {
namespace {

std::atomic<int> accelerations = 0;

// PyTorch's compiler contracts complex products as it likes, so ours would not have the same bits.
bool takes(const Call& call) {
  return !call.error && call.device.is_cuda() && !call.computes_with_complex();
}

// The dispatcher's tables cannot change safely while operators run, so they are changed once, and
// from then on a counter decides.
void take_over() {
  for (const Overload& overload : overloads()) {
    if (!reaches_devices(overload, Operator::kAccelerated)) continue;
    intercept(overload.twin, c10::DispatchKey::CUDA, [&overload](c10::Stack& stack) {
      if (accelerations.load(std::memory_order_relaxed) == 0 || is_transfer(overload, stack))
        return false;
      std::shared_ptr<Call> call = describe_stack(overload, stack);
      if (!takes(*call)) return false;
      run(std::move(call), stack);
      return true;
    });
  }
}

}  // namespace

Acceleration::Acceleration() {
  static c10::once_flag once;
  if (has_kernels(c10::kCUDA)) c10::call_once(once, take_over);
  ++accelerations;
}

Acceleration::~Acceleration() { --accelerations; }

}  // namespace tk
