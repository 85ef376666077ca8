#pragma once

#include <bit>

#include "engine/program.h"

namespace tk {

struct Dim {
  int64_t size = 1;
  c10::SmallVector<int64_t, 4> strides;  ///< In bytes, for each operand.
};

/// Dims that a kernel walks with one flat index, fastest first.
using Space = c10::SmallVector<Dim, 4>;

/// Indices of a program's dims, fastest in memory first. Dims of size 1 are left out.
using DimOrder = c10::SmallVector<size_t, 6>;

/// The order in which `lead`, one of the program's operands, lies in memory. Where it is broadcast,
/// the other inputs decide.
DimOrder order_of(const Program& program, const Node& lead);

/// The order of the largest input, in which reductions walk memory.
inline DimOrder reading_order(const Program& program) {
  return order_of(program, *program.operands()[program.largest_input()]);
}

/// The reduced dims of `order`, or the others.
DimOrder select(const Program& program, const DimOrder& order, bool reduced);

/// The dims of `order`, merged where every operand allows it. Never empty.
Space make_space(const Program& program, const DimOrder& order);

/// As make_space(), for a kernel that finds only its inputs this way.
Space make_input_space(Program program, const DimOrder& order);

int64_t count_of(const Space& space);

/// How much further a step along `dim` leads than a full turn of the dim before it.
int64_t extra_stride(const Space& space, size_t dim, size_t operand);

/// Whether the operand's offset is the flat index times its first stride.
bool is_linear(const Space& space, size_t operand);

constexpr int64_t ceil_div(int64_t dividend, int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

constexpr int64_t power_above(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

constexpr int bits_in(int64_t power_of_two) {
  return std::countr_zero(static_cast<uint64_t>(power_of_two));
}

}  // namespace tk
