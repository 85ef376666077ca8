#pragma once

// What the losses share.

#include <ATen/core/Reduction.h>

#include "ops/meanings/elementwise.h"
#include "ops/meanings/expression.h"

namespace tk {

using at::Reduction::Mean;
using at::Reduction::None;
using at::Reduction::Sum;

inline int64_t reduction_of(const Formula& f) {
  const int64_t reduction = f.option("reduction")->toInt();
  f.check(reduction == None || reduction == Mean || reduction == Sum,
          "reduction must be 0 (none), 1 (mean) or 2 (sum), but got ", reduction);
  return reduction;
}

inline void require_real(Formula& f, ScalarType dtype) {
  refuse_complex(f, dtype);
  f.require(dtype, kReals);
  f.depends_on_position();
}

}  // namespace tk
