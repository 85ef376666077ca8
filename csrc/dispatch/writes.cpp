#include "dispatch/writes.h"

#include <c10/util/CallOnce.h>

#include "dispatch/boxed.h"
#include "dispatch/fusion_scope.h"
#include "fuse/deferred.h"
#include "fuse/tripwire.h"

namespace tk {
namespace {

// The schemas of the norms keep quiet about their statistics, and those of collectives about all.
bool may_write(const c10::FunctionSchema& schema, const c10::Argument& argument) {
  const c10::AliasInfo* const alias = argument.alias_info();
  return (alias != nullptr && alias->isWrite()) || argument.name().starts_with("running_") ||
         !schema.name().starts_with("aten::");
}

void before_write(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack* stack) {
  // A call that is to be caught is the fuser's own business.
  if (!keys.has(kCatchKey))
    trip_written(op.schema(), std::span(*stack).last(op.schema().arguments().size()));
  op.redispatchBoxed(keys & after(c10::DispatchKey::BackendSelect), stack);
}

// Every call passes BackendSelect, where only factories have kernels.
void add_kernels() {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const char* const space : {"aten", "c10d"}) {
    auto* const library = new torch::Library(torch::Library::IMPL, space,
                                             c10::DispatchKey::BackendSelect, __FILE__, __LINE__);
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
      const auto op = name.getNamespace() == space ? dispatcher.findSchema(name) : std::nullopt;
      const auto writes = [&](const c10::Argument& argument) {
        return may_write(op->schema(), argument);
      };
      if (op && std::ranges::any_of(op->schema().arguments(), writes) &&
          !op->hasKernelForDispatchKey(c10::DispatchKey::BackendSelect)) {
        library->impl(c10::toString(name).c_str(),
                      torch::CppFunction::makeFromBoxedFunction<before_write>());
      }
    }
  }
}

}  // namespace

void trip_written(const c10::FunctionSchema& schema, ArgumentList arguments) {
  if (!Tripwire::any()) return;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!may_write(schema, schema.arguments()[index])) continue;
    for_each_tensor(arguments[index], [](const at::Tensor& tensor) {
      await(storage_of(tensor));
      Tripwire::trip(tensor);
    });
  }
}

void watch_writes() {
  static c10::once_flag once;
  c10::call_once(once, add_kernels);
}

}  // namespace tk
