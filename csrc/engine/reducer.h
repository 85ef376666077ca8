#pragma once

#include <c10/core/ScalarType.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace tk {

/// An element as it is stored.
using Words = std::array<uint32_t, 4>;

/// How a reduction merges two tallies. A tally has one part, unless more are listed.
enum class Reducer : uint8_t {
  kSum,
  kProduct,
  kMaximum,
  kMinimum,
  kLogSum,        ///< The logarithm of the sum of exp(term).
  kMoments,       ///< A count, their mean, and the sum of their squared deviations from it.
  kExponentials,  ///< A maximum, and the sum of exp(term - maximum).
};

/// The kernels merge one part with `op_<function>`, and several with `merge_<function>`.
std::string_view function_of(Reducer reducer);

/// A part of the tally of no terms. `dtype` is at least a word wide.
Words identity_of(Reducer reducer, c10::ScalarType dtype, int part);

}  // namespace tk
