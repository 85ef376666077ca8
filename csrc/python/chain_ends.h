#pragma once

#include <pybind11/pybind11.h>

#include <string>

namespace tk::python {

/// Has a function or method that is written in C end its caller's fused chain before it runs, for
/// good. It stays the same object, and costs a few instructions more. `reason` is for the log.
void end_chains_at(const pybind11::object& callable, std::string reason);

}  // namespace tk::python
