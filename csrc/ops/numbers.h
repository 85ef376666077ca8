#pragma once

#include <ATen/core/ivalue.h>

#include "engine/program.h"

namespace tk {

/// Whether the argument is a Scalar. IValue's own test misses integers from 2^63 on.
inline bool holds_scalar(const c10::IValue& argument) {
  return argument.isScalar() || argument.isUnsigned();
}

/// The value of an argument for which is_number() holds.
c10::Scalar number_in(const c10::IValue& argument);

/// Whether calls that differ only in this number can share a Call, as the steps of a learning rate
/// or a counter do. Such a number is real, fits any floating dtype that kernels compute with, and
/// is none of the small whole and half numbers that operators treat specially.
bool is_open(const c10::Scalar& number);

/// `number` as an element of `dtype`, wrapped or rounded as a cast would.
Words encode(const c10::Scalar& number, ScalarType dtype);

/// Raises if `number` is out of the range of `dtype`, as PyTorch does for most Scalar arguments.
void check_fits(const c10::Scalar& number, ScalarType dtype);

/// The dtype that arithmetic on `dtype` is done in: float for the 16-bit floats.
ScalarType wide(ScalarType dtype);

}  // namespace tk
