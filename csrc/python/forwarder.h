#pragma once

#include <torch/csrc/utils/pybind.h>

namespace tk::python {

/// An object of a subclass of `base`, not yet initialised, that hands its calls to `target`. Unlike
/// a `__call__` method, it does not first pack the arguments into a tuple and a dict.
pybind11::object make_forwarder(const pybind11::type& base, pybind11::object target);

}  // namespace tk::python
