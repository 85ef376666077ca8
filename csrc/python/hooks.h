#pragma once

// Hooks on functions and methods that are written in C. Each is for good, and its function stays
// the same object and costs a few instructions more. A function takes only its first hook.

#include <pybind11/pybind11.h>

#include <string>

namespace tk::python {

/// The memory that may be written after a function. Its own is that of the tensor or storage that
/// is a method's `self`, or comes first in a function's tuple.
enum class Writes : uint8_t { kNone, kOwn, kOwnForGood, kAny };

/// Has it end its caller's fused chain before it runs. `reason` is for the log.
void end_chains_at(const pybind11::object& callable, std::string reason, Writes writes);

/// Has it drop the casts of Vulkan's autocast before it runs.
void clear_autocast_cache_at(const pybind11::object& callable);

/// Gives `handler` the calls that are on a Vulkan tensor, or whose first argument or `device_type`
/// is a string that names Vulkan. It gets a method's `self` too. If it returns NotImplemented, the
/// function runs after all.
void divert_for_vulkan(const pybind11::object& callable, pybind11::function handler);

}  // namespace tk::python
