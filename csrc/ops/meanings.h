#pragma once

// What each operator means: its checks, its dtype, and the scalar functions that compute it.
// They follow PyTorch's CUDA kernels wherever those differ from its CPU ones.

#include "ops/table.h"

namespace tk {

// arithmetic.cpp
Value add(Formula& f);
Value sub(Formula& f);
Value rsub(Formula& f);
Value mul(Formula& f);
Value div(Formula& f);
Value floor_divide(Formula& f);
Value pow(Formula& f);
Value lerp(Formula& f);
Value addcmul(Formula& f);
Value addcdiv(Formula& f);

// unary.cpp
Value neg(Formula& f);
Value abs(Formula& f);
Value sgn(Formula& f);
Value round(Formula& f);
/// `op_<name>` of one argument, with integers promoted to the default floating-point dtype.
Value real_function(Formula& f);

// selection.cpp
Value maximum(Formula& f);
Value minimum(Formula& f);
Value clamp(Formula& f);
Value clamp_min(Formula& f);
Value clamp_max(Formula& f);
Value where(Formula& f);
Value masked_fill(Formula& f);

// logic.cpp
Value equality(Formula& f);
Value ordering(Formula& f);
Value logical_and(Formula& f);
Value logical_or(Formula& f);
Value logical_xor(Formula& f);
Value logical_not(Formula& f);
Value bitwise(Formula& f);
Value bitwise_not(Formula& f);

// reduction.cpp
Value mean(Formula& f);
Value sum(Formula& f);

// copying.cpp
Value fill(Formula& f);
Value zero(Formula& f);
Value copy(Formula& f);
Value convert(Formula& f);
Value scalar_tensor(Formula& f);

}  // namespace tk
