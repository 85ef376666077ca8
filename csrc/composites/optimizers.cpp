// A fused optimizer's rate is made a 0-dim CPU tensor. That is an open number, so a schedule that
// changes it at every step needs no new plans.

#include <ATen/ScalarOps.h>

#include "dispatch/boxed.h"

namespace tk {

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  for (const char* const name : {"aten::_fused_adam_", "aten::_fused_adamw_", "aten::_fused_sgd_",
                                 "aten::_fused_adagrad_"}) {
    const c10::OperatorHandle with_tensor =
        c10::Dispatcher::singleton().findSchemaOrThrow(name, "tensor_lr");
    const c10::FunctionSchema& schema = with_tensor.schema();
    const size_t from_end = schema.arguments().size() - schema.argumentIndexWithName("lr").value();
    m.impl(name, boxed(c10::DispatchKey::Vulkan, [=](auto& /*op*/, auto keys, c10::Stack& stack) {
             c10::IValue& rate = stack[stack.size() - from_end];
             rate = c10::scalar_to_tensor(rate.toDouble());
             with_tensor.redispatchBoxed(keys, &stack);
           }));
  }
}

}  // namespace tk
