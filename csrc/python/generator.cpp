#include "python/generator.h"

#include <pybind11/pybind11.h>
#include <torch/csrc/Device.h>
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/Generator.h>

namespace tk::python {
namespace {

newfunc stock_new = nullptr;

bool names_vulkan(PyObject* device) {
  if (device == nullptr || (!THPDevice_Check(device) && PyUnicode_Check(device) == 0)) return false;
  const std::string name = pybind11::str(device);
  return name.starts_with("vulkan") && c10::Device(name).is_vulkan();
}

PyObject* new_generator(PyTypeObject* type, PyObject* args, PyObject* kwargs) {
  HANDLE_TH_ERRORS
  const Py_ssize_t positional = PyTuple_Size(args);
  const bool is_for_vulkan = positional + (kwargs != nullptr ? PyDict_Size(kwargs) : 0) == 1 &&
                             names_vulkan(positional == 1 ? PyTuple_GetItem(args, 0)
                                                          : PyDict_GetItemString(kwargs, "device"));
  return is_for_vulkan ? stock_new(type, pybind11::tuple().ptr(), nullptr)
                       : stock_new(type, args, kwargs);
  END_HANDLE_TH_ERRORS
}

}  // namespace

void accept_vulkan_generators() {
  if (stock_new == nullptr)
    stock_new =
        std::exchange(reinterpret_cast<PyTypeObject*>(THPGeneratorClass)->tp_new, new_generator);
}

}  // namespace tk::python
