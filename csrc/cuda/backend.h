#pragma once

#include "engine/backend.h"

namespace tk::cuda {

struct Driver;

/// Whether this is a ROCm build of PyTorch, whose "cuda" devices are AMD's.
bool is_rocm();

/// What the planner is told of a GPU with this many multiprocessors.
Limits limits_for(int multiprocessors);

/// Launches on PyTorch's current stream. The device must be the current one whenever it is used.
std::unique_ptr<Backend> make_backend(const Driver& driver, c10::DeviceIndex index);

/// The device's own make_backend(), on NVIDIA's driver.
Backend& backend(c10::DeviceIndex index);

}  // namespace tk::cuda
