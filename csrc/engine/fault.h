#pragma once

// A kernel cannot raise. It leaves a Fault, whose tag stands for the error that the host raises
// when it next reads a value.

#include <string>

#include "engine/program.h"

namespace tk {

/// What is wrong with a value that fails its check.
struct Complaint {
  /// In which `{value}` stands for that value, and `{size}` for `size`. Each distinct text is kept
  /// for good, so what changes from call to call belongs in `size`.
  std::string text;
  int64_t size = 0;
  bool is_index_error = false;  ///< Or else it is a RuntimeError.
};

/// The tag and the detail that stand for a complaint of `caller` about a value of `dtype`.
/// Thread-safe.
Fault fault_for(std::string_view caller, const Complaint& complaint, ScalarType dtype);

/// Raises the error that a kernel left, if it left one.
void raise_any(const Fault& fault);

}  // namespace tk
