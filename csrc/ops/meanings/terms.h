#pragma once

// The taps of a window in several dims, spelled out. What belongs to one dim is worked out once.

#include "ops/meanings/expression.h"

namespace tk {

using Terms = c10::SmallVector<Expression, 9>;
/// Terms for each dim.
using Factors = c10::SmallVector<Terms, 3>;

/// `function` of every combination of one term for each dim, with the last dim fastest.
Terms combinations(const Factors& factors, std::string_view function);

/// The steps to every combination of indices.
Terms steps_to_all(Factors indices, c10::IntArrayRef strides, ScalarType dtype);

/// The widened elements at every combination of indices into a table's last dims. They must be in
/// range. Along its other dims it is broadcast over the walk.
Terms load_all(Formula& f, const View& table, const Factors& indices);

}  // namespace tk
