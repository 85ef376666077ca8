#pragma once

// Interpolation whose filter widens as it shrinks. So an output is a weighted average over a
// window, of any length, and is pooled a dim at a time.

#include "ops/formula.h"

namespace tk {

struct Filtered {
  int64_t dim;
  double scale;  ///< Inputs for each output.
  bool is_cubic;
};

/// Writes `end`: the output of an input, or the input's gradient from the output's.
void antialias(Formula& f, const View& start, const View& end, c10::ArrayRef<Filtered> dims,
               bool is_gradient);

}  // namespace tk
