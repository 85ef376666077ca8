#pragma once

#include <pybind11/pybind11.h>

namespace tk::python {

/// Adds `call_fused(function, args, kwargs)`, and `logged(function)`, which gives the function's
/// result and the log of its chains.
void bind_fused_calls(pybind11::module_& module);

}  // namespace tk::python
