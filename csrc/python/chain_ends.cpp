// A wrapper in Python would not do. Dynamo, TorchScript and __torch_function__ know these functions
// by identity, and a signal between a wrapper and a lock's release would leave the lock held.

#include "python/chain_ends.h"

#include <array>

#include "dispatch/fusion_scope.h"

namespace tk::python {
namespace {

// Each of CPython's calling conventions passes at most this many words.
using Method = PyObject* (*)(void*, void*, void*, void*, void*);

struct Hook {
  const PyMethodDef* definition = nullptr;
  Method stock = nullptr;
  std::string reason;
};

constexpr size_t kMaxHooks = 64;

std::array<Hook, kMaxHooks>& hooks() {
  static auto* const kHooks = new std::array<Hook, kMaxHooks>;  // locks are released after exit()
  return *kHooks;
}

template <size_t kIndex>
PyObject* hooked(void* self, void* first, void* second, void* third, void* fourth) {
  const Hook& hook = std::get<kIndex>(hooks());
  FusionScope::end_chain(hook.reason);
  return hook.stock(self, first, second, third, fourth);
}

constexpr auto kHooked = []<size_t... kIndices>(std::index_sequence<kIndices...>) {
  return std::array<Method, kMaxHooks>{hooked<kIndices>...};
}(std::make_index_sequence<kMaxHooks>());

PyMethodDef& definition_of(PyObject* callable) {
  if (Py_IS_TYPE(callable, &PyMethodDescr_Type) != 0)
    return *reinterpret_cast<PyMethodDescrObject*>(callable)->d_method;
  if (PyInstanceMethod_Check(callable)) return definition_of(PyInstanceMethod_Function(callable));
  if (!PyCFunction_Check(callable)) throw pybind11::type_error("expected a function written in C");
  return *reinterpret_cast<PyCFunctionObject*>(callable)->m_ml;
}

}  // namespace

void end_chains_at(const pybind11::object& callable, std::string reason) {
  PyMethodDef& definition = definition_of(callable.ptr());
  size_t index = 0;
  for (; hooks().at(index).definition != nullptr; ++index) {
    if (hooks().at(index).definition == &definition) return;
  }
  hooks().at(index) = {
      .definition = &definition,
      .stock = reinterpret_cast<Method>(reinterpret_cast<void*>(definition.ml_meth)),
      .reason = std::move(reason)};
  definition.ml_meth = reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(kHooked.at(index)));
}

}  // namespace tk::python
