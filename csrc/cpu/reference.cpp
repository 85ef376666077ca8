#include "cpu/reference.h"

#include "ops/overlap.h"

namespace tk::cpu {

void run(const Overload& overload, c10::Stack& stack) {
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  for (const c10::IValue& output : overload.outputs(arguments)) {
    const bool resizes = overload.has_out() && output.toTensor().numel() == 0;
    separate_inputs(overload, arguments, output.toTensor(), resizes);
  }
  overload.call_twin(stack);
}

}  // namespace tk::cpu
