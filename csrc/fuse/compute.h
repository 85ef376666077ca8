#pragma once

#include <c10/core/Stream.h>

#include "fuse/log.h"
#include "fuse/step.h"

namespace tk {

/// Gives a device's back end, or null if ATen's CPU kernels are to run.
using BackendFinder = Backend* (*)(c10::Device);

/// What a chain's steps have in common.
struct Setting {
  BackendFinder find_backend = nullptr;
  std::optional<c10::Stream> stream;  ///< Current when the steps that have a back end were called.
  Log* log = nullptr;

  [[nodiscard]] c10::Allocator& allocator(c10::Device device) const;
};

/// Stores the wanted steps, each in its `memory` unless it is an update, and marks them so. The
/// steps are a cone. A cluster that fails leaves out only the steps that need it; the first such
/// failure is returned.
std::optional<Failure> compute_wanted(Steps steps, const Setting& setting);

}  // namespace tk
