#include "python/decomposer.h"

#include <torch/csrc/jit/python/pybind_utils.h>

#include "dispatch/decompose.h"

namespace tk::python {
namespace {

// On the stack, a dtype or a layout is an integer.
py::object to_python(const c10::Argument& argument, const c10::IValue& value) {
  if (value.isInt()) {
    const auto optional = argument.real_type()->cast<c10::OptionalType>();
    const c10::TypeKind kind =
        (optional ? optional->getElementType() : argument.real_type())->kind();
    if (kind == c10::TypeKind::ScalarTypeType) return py::cast(value.toScalarType());
    if (kind == c10::TypeKind::LayoutType) {
      return py::reinterpret_borrow<py::object>(
          reinterpret_cast<PyObject*>(torch::getTHPLayout(value.toLayout())));
    }
  }
  return torch::jit::toPyObject(value);
}

std::vector<at::Tensor> call_decomposition(py::handle decompose, const c10::FunctionSchema& schema,
                                           std::span<const c10::IValue> arguments) {
  if (Py_IsInitialized() == 0) return {};  // the interpreter is exiting
  const py::gil_scoped_acquire acquire;
  py::list args;
  const py::dict kwargs;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const c10::Argument& argument = schema.arguments()[index];
    const py::object value = to_python(argument, arguments[index]);
    if (argument.kwarg_only()) {
      kwargs[argument.name().c_str()] = value;
    } else {
      args.append(value);
    }
  }
  const std::string name = schema.name().substr(schema.name().rfind(':') + 1);
  return decompose(name, schema.overload_name(), args, kwargs).cast<std::vector<at::Tensor>>();
}

}  // namespace

void decompose_with(const std::set<std::string>& names, py::function decompose) {
  // The function is never freed, since the hook outlives the interpreter.
  set_decomposer(names, std::bind_front(call_decomposition, decompose.release()));
}

}  // namespace tk::python
