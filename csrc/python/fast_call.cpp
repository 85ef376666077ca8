#include "python/fast_call.h"

#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/ScalarOps.h>
#include <torch/csrc/Dtype.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/autograd/python_variable.h>
#include <torch/csrc/utils/python_numbers.h>

#include <ranges>

#include "ops/table.h"

namespace tk::python {
namespace {

namespace py = pybind11;
using c10::IValue;
using c10::TypeKind;

struct Parameter {
  py::object name;  // interned
  TypeKind kind;
  bool optional;
  bool keyword_only;
  std::optional<IValue> default_value;
};

struct Signature {
  c10::OperatorHandle op;
  std::vector<Parameter> parameters;
};

struct Function {
  std::string name;
  PyMethodDef method{};
  std::vector<Signature> signatures;
  bool takes_numbers = false;
  py::object original;
};

// How freely an argument may be converted. The strict reading is tried on every overload first.
enum class Reading : uint8_t { kStrict, kLoose, kLooseWithNumbersAsTensors };

// A subclass with a __torch_function__ does not count, and so is left to PyTorch's binding.
bool is_tensor(PyObject* object) {
  if (THPVariable_CheckExact(object)) return true;
  return PyObject_TypeCheck(object, reinterpret_cast<PyTypeObject*>(THPVariableClass)) != 0 &&
         !py::module_::import("torch.overrides")
              .attr("has_torch_function_unary")(py::handle(object))
              .cast<bool>();
}

std::optional<c10::Scalar> to_number(PyObject* object) {
  if (PyFloat_CheckExact(object)) return PyFloat_AS_DOUBLE(object);
  if (PyBool_Check(object)) return object == Py_True;
  if (THPUtils_checkLong(object)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow == 0) return value;
    return py::cast<uint64_t>(py::handle(object));
  }
  if (PyComplex_Check(object)) return THPUtils_unpackComplexDouble(object);
  if (torch::utils::is_numpy_bool(object)) return PyObject_IsTrue(object) == 1;
  if (PyFloat_Check(object) || torch::utils::is_numpy_scalar(object))
    return THPUtils_unpackDouble(object);
  return std::nullopt;
}

std::optional<IValue> to_dims(PyObject* object) {
  if (THPUtils_checkLong(object)) return c10::List<int64_t>({THPUtils_unpackLong(object)});
  if (!PyList_Check(object) && !PyTuple_Check(object)) return std::nullopt;
  c10::List<int64_t> dims;
  for (const py::handle item : py::handle(object)) {
    if (!THPUtils_checkLong(item.ptr())) return std::nullopt;
    dims.push_back(THPUtils_unpackLong(item.ptr()));
  }
  return dims;
}

std::optional<IValue> convert(PyObject* object, const Parameter& parameter, Reading reading) {
  if (object == Py_None) return parameter.optional ? std::optional(IValue()) : std::nullopt;
  switch (parameter.kind) {
    case TypeKind::TensorType:
      if (is_tensor(object)) return THPVariable_Unpack(object);
      if (reading != Reading::kLooseWithNumbersAsTensors) return std::nullopt;
      if (const auto number = to_number(object)) return at::native::wrapped_scalar_tensor(*number);
      return std::nullopt;
    case TypeKind::NumberType:
      if (const auto number = to_number(object)) return IValue(*number);
      if (!is_tensor(object)) return std::nullopt;
      if (const at::Tensor& tensor = THPVariable_Unpack(object);
          reading != Reading::kStrict && tensor.dim() == 0 && !tensor.requires_grad()) {
        return tensor.item();
      }
      return std::nullopt;
    case TypeKind::ListType:
      return to_dims(object);
    case TypeKind::BoolType:
      return PyLong_Check(object) ? std::optional(IValue(PyObject_IsTrue(object) == 1))
                                  : std::nullopt;
    case TypeKind::IntType:
      return THPUtils_checkLong(object) ? std::optional(IValue(THPUtils_unpackLong(object)))
                                        : std::nullopt;
    case TypeKind::FloatType:
      if (const auto number = to_number(object); number && !number->isComplex())
        return number->toDouble();
      return std::nullopt;
    case TypeKind::ScalarTypeType:
      return THPDtype_Check(object)
                 ? std::optional(IValue(reinterpret_cast<THPDtype*>(object)->scalar_type))
                 : std::nullopt;
    case TypeKind::StringType:
      return PyUnicode_Check(object)
                 ? std::optional(IValue(py::cast<std::string>(py::handle(object))))
                 : std::nullopt;
    default:
      return std::nullopt;
  }
}

// A vectorcall's arguments.
struct Given {
  std::span<PyObject* const> positional;
  std::span<PyObject* const> values;  // of the keywords
  PyObject* names;

  [[nodiscard]] PyObject* keyword(PyObject* name) const {
    for (Py_ssize_t index = 0; index < std::ssize(values); ++index) {
      PyObject* const given = PyTuple_GET_ITEM(names, index);
      const bool interned = PyUnicode_CHECK_INTERNED(given) != 0;
      if (interned ? given == name : PyUnicode_Compare(given, name) == 0) return values[index];
    }
    return nullptr;
  }
};

bool parse(const Signature& signature, const Given& given, Reading reading, c10::Stack& stack) {
  // Names are quicker to check than values, and rule out most overloads.
  size_t keywords_known = 0;
  for (const Parameter& parameter :
       signature.parameters | std::views::drop(given.positional.size())) {
    keywords_known += given.keyword(parameter.name.ptr()) != nullptr ? 1 : 0;
  }
  if (given.positional.size() > signature.parameters.size() || keywords_known < given.values.size())
    return false;
  stack.clear();
  for (const Parameter& parameter : signature.parameters) {
    const bool by_position = stack.size() < given.positional.size();
    if (by_position && parameter.keyword_only) return false;
    PyObject* const object =
        by_position ? given.positional[stack.size()] : given.keyword(parameter.name.ptr());
    std::optional<IValue> value =
        object != nullptr ? convert(object, parameter, reading) : parameter.default_value;
    if (!value) return false;
    stack.push_back(*std::move(value));
  }
  return true;
}

const Signature* choose(const Function& function, const Given& given, c10::Stack& stack) {
  if (at::impl::torch_function_mode_enabled()) return nullptr;
  for (const Reading reading :
       {Reading::kStrict,
        function.takes_numbers ? Reading::kLooseWithNumbersAsTensors : Reading::kLoose}) {
    for (const Signature& signature : function.signatures) {
      if (parse(signature, given, reading, stack)) return &signature;
    }
  }
  return nullptr;
}

// Whether PyTorch's binding would make no more of it than we do.
bool is_plain(PyObject* object) {
  if (PyList_Check(object) || PyTuple_Check(object))
    return std::ranges::all_of(
        std::span(PySequence_Fast_ITEMS(object), PySequence_Fast_GET_SIZE(object)), is_plain);
  return object == Py_None || THPVariable_CheckExact(object) || PyUnicode_Check(object) ||
         THPDtype_Check(object) || to_number(object);
}

void refuse_plain_arguments(const Function& function, std::span<PyObject* const> objects) {
  if (at::impl::torch_function_mode_enabled() || !std::ranges::all_of(objects, is_plain)) return;
  std::string message =
      function.name + "() received an invalid combination of arguments. Its schemas are:";
  for (const Signature& signature : function.signatures)
    message += c10::str("\n  ", signature.op.schema());
  TORCH_CHECK_TYPE(false, message);
}

PyObject* call(PyObject* self, PyObject* const* objects, Py_ssize_t count, PyObject* names) {
  HANDLE_TH_ERRORS
  const auto& function = *static_cast<Function*>(PyCapsule_GetPointer(self, nullptr));
  const auto keywords = static_cast<size_t>(names != nullptr ? PyTuple_GET_SIZE(names) : 0);
  const Given given{.positional = {objects, static_cast<size_t>(count)},
                    .values = {objects + count, keywords},
                    .names = names};
  c10::Stack stack;
  stack.reserve(6);
  const Signature* const signature = choose(function, given, stack);
  if (signature == nullptr) {
    refuse_plain_arguments(function, {objects, count + keywords});
    return PyObject_Vectorcall(function.original.ptr(), objects, count, names);
  }
  // Dropping the last reference to a tensor but Python's own takes the GIL, so wait with that.
  c10::SmallVector<at::Tensor, 4> held;
  for (const IValue& argument : stack) {
    if (argument.isTensor()) held.push_back(argument.toTensor());
  }
  {
    const py::gil_scoped_release release;
    signature->op.callBoxed(stack);
  }
  if (stack.size() == 1) return THPVariable_Wrap(std::move(stack.back()).toTensor());
  py::tuple results(stack.size());
  for (size_t index = 0; index < stack.size(); ++index)
    results[index] = py::reinterpret_steal<py::object>(THPVariable_Wrap(stack[index].toTensor()));
  return results.release().ptr();
  END_HANDLE_TH_ERRORS
}

Signature make_signature(const Overload& overload) {
  const c10::FunctionSchema& schema = overload.twin.schema();
  Signature signature{.op = c10::Dispatcher::singleton().findSchemaOrThrow(
                          ("tk::" + overload.name).c_str(), schema.overload_name().c_str())};
  for (const c10::Argument& argument : schema.arguments()) {
    const auto optional = argument.real_type()->cast<c10::OptionalType>();
    signature.parameters.push_back(
        {.name =
             py::reinterpret_steal<py::object>(PyUnicode_InternFromString(argument.name().c_str())),
         .kind = (optional ? optional->getElementType() : argument.real_type())->kind(),
         .optional = optional != nullptr,
         .keyword_only = argument.kwarg_only(),
         .default_value = argument.default_value()});
  }
  return signature;
}

}  // namespace

py::object make_fast_call(const std::string& name, const std::optional<std::string>& overload,
                          py::object original) {
  // Like the operators that it calls, it lasts as long as the process.
  auto* const function = new Function{.name = name, .original = std::move(original)};
  for (const Overload& candidate : overloads()) {
    if (candidate.name != name || !candidate.op->has(Operator::kNamed) ||
        (overload && *overload != candidate.twin.schema().overload_name()))
      continue;
    function->signatures.push_back(make_signature(candidate));
    function->takes_numbers = candidate.op->has(Operator::kTakesNumbers);
  }
  function->method = {function->name.c_str(),
                      reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(call)),
                      METH_FASTCALL | METH_KEYWORDS, nullptr};
  const py::capsule self(function);
  return py::reinterpret_steal<py::object>(PyCFunction_New(&function->method, self.ptr()));
}

}  // namespace tk::python
