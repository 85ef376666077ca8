// A wrapper in Python would not do. Dynamo, TorchScript and __torch_function__ know these functions
// by identity, and a signal between a wrapper and a lock's release would leave the lock held.

#include "python/hooks.h"

#include <torch/csrc/Storage.h>
#include <torch/csrc/autograd/python_variable.h>

#include <array>
#include <functional>

#include "dispatch/autocast.h"
#include "dispatch/fusion_scope.h"
#include "fuse/input.h"

namespace tk::python {
namespace {

// Each of CPython's calling conventions passes at most this many words.
using Method = PyObject* (*)(void*, void*, void*, void*, void*);

// Gives the call's result, which is null if it raised; or else nothing, and the call goes on.
using Before = std::function<std::optional<PyObject*>(void* self, void* first, void* second)>;

struct Hook {
  const PyMethodDef* definition = nullptr;
  Method stock = nullptr;
  Before before;
};

constexpr size_t kMaxHooks = 64;

std::array<Hook, kMaxHooks>& hooks() {
  static auto* const kHooks = new std::array<Hook, kMaxHooks>;  // locks are released after exit()
  return *kHooks;
}

template <size_t kIndex>
PyObject* hooked(void* self, void* first, void* second, void* third, void* fourth) {
  const Hook& hook = std::get<kIndex>(hooks());
  if (const auto result = hook.before(self, first, second)) return *result;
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

void add_hook(PyMethodDef& definition, Before before) {
  size_t index = 0;
  for (; hooks().at(index).definition != nullptr; ++index) {
    if (hooks().at(index).definition == &definition) return;
  }
  hooks().at(index) = {
      .definition = &definition,
      .stock = reinterpret_cast<Method>(reinterpret_cast<void*>(definition.ml_meth)),
      .before = std::move(before)};
  definition.ml_meth = reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(kHooked.at(index)));
}

bool is_for_vulkan(PyObject* self, PyObject* args, PyObject* kwargs) {
  if (self != nullptr && THPVariable_Check(self) && THPVariable_Unpack(self).is_vulkan())
    return true;
  PyObject* name = PyTuple_GET_SIZE(args) > 0 ? PyTuple_GET_ITEM(args, 0) : nullptr;
  if (name == nullptr && kwargs != nullptr) name = PyDict_GetItemString(kwargs, "device_type");
  static PyObject* const kVulkan = PyUnicode_InternFromString("vulkan");
  return name != nullptr && PyUnicode_Check(name) && PyUnicode_Contains(name, kVulkan) == 1;
}

c10::Storage storage_in(PyObject* object) {
  if (THPVariable_Check(object)) return storage_of(THPVariable_Unpack(object));
  return THPStorage_Check(object) ? THPStorage_Unpack(object) : c10::Storage();
}

}  // namespace

void end_chains_at(const pybind11::object& callable, std::string reason, Writes writes) {
  const bool is_method = Py_IS_TYPE(callable.ptr(), &PyMethodDescr_Type) != 0;
  add_hook(definition_of(callable.ptr()), [reason = std::move(reason), writes, is_method](
                                              void* self, void* first, void*) {
    FusionScope::end_chain(reason);
    if (writes == Writes::kAny) Tripwire::trip_all();
    if (writes == Writes::kOwnForGood || (writes == Writes::kOwn && Tripwire::any())) {
      auto* const object = static_cast<PyObject*>(is_method ? self : first);
      if (!is_method && PyTuple_GET_SIZE(object) == 0) return std::nullopt;
      const c10::Storage storage = storage_in(is_method ? object : PyTuple_GET_ITEM(object, 0));
      if (writes == Writes::kOwnForGood) note_lent(storage);
      Tripwire::trip(storage.unsafeGetStorageImpl());
    }
    return std::nullopt;
  });
}

void clear_autocast_cache_at(const pybind11::object& callable) {
  add_hook(definition_of(callable.ptr()), [](void*, void*, void*) {
    const pybind11::gil_scoped_release release;
    clear_vulkan_autocast_cache();
    return std::nullopt;
  });
}

void divert_for_vulkan(const pybind11::object& callable, pybind11::function handler) {
  PyMethodDef& definition = definition_of(callable.ptr());
  if (definition.ml_flags != (METH_VARARGS | METH_KEYWORDS))
    throw pybind11::type_error("expected a function that takes a tuple and keywords");
  const bool is_method = Py_IS_TYPE(callable.ptr(), &PyMethodDescr_Type) != 0;
  add_hook(definition,
           [is_method, handler = handler.release()](void* first, void* second,
                                                    void* third) -> std::optional<PyObject*> {
             PyObject* const self = is_method ? static_cast<PyObject*>(first) : nullptr;
             auto* const args = static_cast<PyObject*>(second);
             auto* const kwargs = static_cast<PyObject*>(third);
             if (!is_for_vulkan(self, args, kwargs)) return std::nullopt;
             const auto bound = pybind11::reinterpret_steal<pybind11::object>(
                 is_method ? PyMethod_New(handler.ptr(), self) : handler.inc_ref().ptr());
             PyObject* const result = bound ? PyObject_Call(bound.ptr(), args, kwargs) : nullptr;
             if (result != Py_NotImplemented) return result;
             Py_DECREF(result);
             return std::nullopt;
           });
}

}  // namespace tk::python
