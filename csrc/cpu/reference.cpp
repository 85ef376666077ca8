#include "cpu/reference.h"

#include "ops/overlap.h"

namespace tk::cpu {

void run(const Overload& overload, c10::Stack& stack) {
  if (overload.written >= 0) {
    const std::span<c10::IValue> arguments = overload.arguments(stack);
    const bool resizes = overload.has_out() && arguments[overload.written].toTensor().numel() == 0;
    separate_inputs(overload, arguments, resizes);
  }
  overload.call_twin(stack);
}

}  // namespace tk::cpu
