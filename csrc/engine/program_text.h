#pragma once

#include <set>
#include <span>
#include <string>

#include "engine/program.h"

namespace tk {

/// A program as the four functions that kernels/evaluate.h lists, and what they need.
struct ProgramText {
  std::string definitions;
  std::string name;  ///< Of its first few functions, such as _mul_add.
  std::set<std::string> functions;
  std::set<ScalarType> dtypes;  ///< Those that it computes with.
  int settled = 0;              ///< How many values it keeps for a row.
};

ProgramText write_program(std::span<const Node> nodes);

/// Whether kernels can compute with this dtype. They can copy and fill any.
bool is_computable(ScalarType dtype);

}  // namespace tk
