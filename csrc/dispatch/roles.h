#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace tk {

/// What an operator that is not in our table is to a fused chain.
enum class Role : uint8_t {
  kOutside,  ///< It needs its arguments' values, and touches nothing else.
  kForeign,  ///< It is not aten's, so it may touch anything.
  kView,     ///< It only shares its first argument's memory, and can do so before there is any.
  kEmpty,    ///< `empty` or `empty_strided`.
  kParts,    ///< It calls others, or waits for any data that it needs. It writes to no argument.
  kForeach,  ///< It has a form that calls another for each tensor.
};

Role role_of(const c10::OperatorHandle& op);

}  // namespace tk
