#include "engine/cuts.h"

#include <algorithm>

#include "engine/work.h"

namespace tk {
namespace {

// Cuts fall on a multiple of this, so that both pieces keep the whole's alignment.
constexpr int64_t kCutMultiple = kVectorBytes;

}  // namespace

bool operands_fit(const Program& program, const Limits& limits) {
  return std::ranges::all_of(program.operands(), [&](const Node* node) {
    return program.extent(*node) <= limits.max_offset;
  });
}

std::optional<size_t> oversized_dim(const Program& program, const Limits& limits) {
  if (program.numel() <= limits.max_offset / 2 && operands_fit(program, limits))
    return std::nullopt;
  const auto operands = program.operands();
  DimVector reach(program.sizes.size());
  for (size_t dim = 0; dim < reach.size(); ++dim) {
    int64_t stride = 1;
    for (const Node* node : operands) stride = std::max(stride, node->operand.strides[dim]);
    reach[dim] = (program.sizes[dim] - 1) * stride;
  }
  return std::ranges::max_element(reach) - reach.begin();
}

std::optional<size_t> dim_to_cut(const Program& program, const DimOrder& order,
                                 const Limits& limits) {
  const auto dim = overworked_dim(program, order, limits);
  return dim ? dim : oversized_dim(program, limits);
}

std::array<Program, 2> halves(const Program& program, size_t dim) {
  const int64_t size = program.sizes[dim];
  const int64_t cut = size > 2 * kCutMultiple ? round_up(size / 2, kCutMultiple) : size / 2;
  std::array pieces{program, program};
  pieces[0].narrow(dim, 0, cut);
  pieces[1].narrow(dim, cut, size - cut);
  return pieces;
}

}  // namespace tk
