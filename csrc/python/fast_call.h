#pragma once

#include <torch/csrc/utils/pybind.h>

namespace tk::python {

/// A function that calls tk::`name`, choosing among its overloads, or only `overload` if one is
/// given. PyTorch's own binding tries each overload until one does not throw, which costs up to 100
/// µs. Subclasses, modes and symbolic arguments are left to `original`, which is that binding.
pybind11::object make_fast_call(const std::string& name, const std::optional<std::string>& overload,
                                pybind11::object original);

}  // namespace tk::python
