#include "python/fused_call.h"

#include <c10/util/hash.h>
#include <pybind11/stl.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>

#include "dispatch/fusion_scope.h"
#include "dispatch/gain.h"

namespace tk::python {
namespace {

// Even a scope that records nothing adds a fifth to each small operator. So a call that gained
// nothing is made this many times more with none, and then watched again.
constexpr int kUnwatchedCalls = 255;

struct Unwatched {
  size_t signature = 0;
  int calls = 0;
};

size_t hash_of_callable(PyObject* callable) {
  if (PyMethod_Check(callable))
    return c10::get_hash(PyMethod_GET_SELF(callable),
                         hash_of_callable(PyMethod_GET_FUNCTION(callable)));
  return c10::get_hash(callable,
                       PyFunction_Check(callable) ? PyFunction_GET_CODE(callable) : nullptr);
}

// Of a call that has tensors among its arguments, all on the CPU.
std::optional<size_t> signature_of(PyObject* function, PyObject* args, PyObject* kwargs) {
  size_t hash = hash_of_callable(function);
  int tensors = 0;
  const auto add = [&](PyObject* argument) {
    if (!THPVariable_CheckExact(argument)) return true;
    const at::Tensor& tensor = THPVariable_Unpack(argument);
    ++tensors;
    if (!tensor.is_cpu() || tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides())
      return false;
    hash = c10::get_hash(hash, tensor.numel(), tensor.dim(), tensor.itemsize());
    return true;
  };
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(args); ++index) {
    if (!add(PyTuple_GET_ITEM(args, index))) return std::nullopt;
  }
  PyObject* value = nullptr;
  for (Py_ssize_t place = 0; PyDict_Next(kwargs, &place, nullptr, &value) != 0;) {
    if (!add(value)) return std::nullopt;
  }
  return tensors > 0 ? std::optional(hash) : std::nullopt;
}

PyObject* call_in_scope(PyObject* function, PyObject* args, PyObject* kwargs) {
  const FusionScope scope(FusionScope::Reach::kBackward);
  auto result =
      pybind11::reinterpret_steal<pybind11::object>(PyObject_Call(function, args, kwargs));
  if (!result) throw pybind11::error_already_set();
  {
    const pybind11::gil_scoped_release release;
    scope.finish();
  }
  return result.release().ptr();
}

// Bound by hand, because it is on the hot path.
PyObject* call_fused(PyObject* /*module*/, PyObject* const* objects, Py_ssize_t count) {
  HANDLE_TH_ERRORS
  TORCH_CHECK_TYPE(count == 3 && PyTuple_Check(objects[1]) && PyDict_Check(objects[2]),
                   "expected a function, a tuple and a dict");
  const bool is_alone =
      FusionScope::recording() == nullptr && !FusionScope::thread_recording()->logs();
  const auto signature = is_alone ? signature_of(objects[0], objects[1], objects[2]) : std::nullopt;
  if (!signature) return call_in_scope(objects[0], objects[1], objects[2]);

  thread_local std::array<Unwatched, 509> table;
  Unwatched& entry = table.at(*signature % table.size());
  if (entry.signature == *signature && entry.calls-- > 0)
    return PyObject_Call(objects[0], objects[1], objects[2]);
  const uint64_t before = gains();
  entry = {};
  PyObject* const result = call_in_scope(objects[0], objects[1], objects[2]);
  if (gains() == before) entry = {*signature, kUnwatchedCalls};
  return result;
  END_HANDLE_TH_ERRORS
}

pybind11::tuple logged(const pybind11::function& function) {
  Log log;
  pybind11::object result;
  {
    const FusionLog logging(log);
    result = function();
  }
  pybind11::list entries;
  for (const LogEntry& entry : log) {
    entries.append(pybind11::make_tuple(pybind11::tuple(pybind11::cast(entry.operators)),
                                        entry.launches, entry.bytes, entry.split, entry.outside));
  }
  return pybind11::make_tuple(result, entries);
}

}  // namespace

void bind_fused_calls(pybind11::module_& module) {
  static std::array<PyMethodDef, 2> methods{
      {{"call_fused", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call_fused)),
        METH_FASTCALL, nullptr},
       {}}};
  PyModule_AddFunctions(module.ptr(), methods.data());
  module.def("logged", logged);
}

}  // namespace tk::python
