#pragma once

#include <pybind11/pybind11.h>

#include <set>

namespace tk::python {

/// Has Vulkan try `decompose(name, overload, args, kwargs)` for the aten operators of these names.
/// It returns a list of the results, which is empty if it cannot compute them.
void decompose_with(const std::set<std::string>& names, pybind11::function decompose);

}  // namespace tk::python
