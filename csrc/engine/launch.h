#pragma once

#include <memory>

#include "engine/schedule.h"

namespace tk {

class Backend;
struct CachedKernel;

/// The memory that one operand of a launch covers. An index has none.
struct Binding {
  int buffer = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
  bool written = false;
};

/// The words of the kernel's `args`.
using Arguments = c10::SmallVector<uint32_t, 64>;

/// Where among the arguments a constant goes.
struct Slot {
  int constant = 0;
  int first_word = 0;
  int words = 0;
};

/// A compiled kernel and its arguments, all but the addresses and constants.
struct Launch {
  std::shared_ptr<CachedKernel> kernel;
  uint32_t groups = 0;
  int64_t work = 0;     ///< See work_of().
  Arguments arguments;  ///< Starts with room for the address of each binding.
  c10::SmallVector<Binding, 4> bindings;
  c10::SmallVector<Slot, 2> slots;
};

Launch make_launch(const Program& program, const Schedule& schedule, Backend& backend);

}  // namespace tk
