#include "ops/probe.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>

namespace tk {

ScalarType probe(const Call& call, ArgumentList arguments) {
  const BareDispatch bare;
  c10::Stack stack(arguments.begin(), arguments.end());
  for (c10::IValue& argument : stack) {
    if (!is_operand(argument, call.device)) continue;
    argument = at::ones(DimVector(argument.toTensor().dim(), 1), argument.toTensor().dtype());
  }
  call.overload->call_twin(stack);
  return stack.front().toTensor().scalar_type();
}

}  // namespace tk
