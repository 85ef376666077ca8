#include "engine/space.h"

#include <algorithm>
#include <limits>

namespace tk {

DimOrder order_of(const Program& program, const Node& lead) {
  const auto pace = [&](size_t dim) {
    if (lead.operand.strides[dim] != 0) return lead.operand.strides[dim];
    int64_t smallest = std::numeric_limits<int64_t>::max();
    for (const Node& node : program.nodes) {
      if (node.kind == Node::Kind::kInput && node.operand.strides[dim] != 0) {
        smallest = std::min(smallest, node.operand.strides[dim]);
      }
    }
    return smallest;
  };
  DimOrder order;
  for (size_t dim = 0; dim < program.sizes.size(); ++dim) {
    if (program.sizes[dim] > 1) order.push_back(dim);
  }
  std::ranges::sort(
      order, [&](size_t a, size_t b) { return std::pair(pace(a), b) < std::pair(pace(b), a); });
  return order;
}

DimOrder select(const Program& program, const DimOrder& order, bool reduced) {
  DimOrder selected;
  for (const size_t dim : order) {
    if (program.reduced[dim] == reduced) selected.push_back(dim);
  }
  return selected;
}

Space make_space(const Program& program, const DimOrder& order) {
  const auto operands = program.operands();
  Space space;
  for (const size_t index : order) {
    Dim dim{.size = program.sizes[index]};
    for (const Node* node : operands) dim.strides.push_back(node->operand.strides[index]);
    const auto continues = [&](int64_t stride, int64_t faster) {
      return stride == faster * space.back().size;
    };
    if (!space.empty() && std::ranges::equal(dim.strides, space.back().strides, continues)) {
      space.back().size *= dim.size;
    } else {
      space.push_back(std::move(dim));
    }
  }
  if (space.empty()) space.emplace_back().strides.resize(operands.size());
  return space;
}

Space make_input_space(Program program, const DimOrder& order) {
  for (const int output : program.find(Node::Kind::kOutput))
    std::ranges::fill(program.nodes[output].operand.strides, 0);
  return make_space(program, order);
}

int64_t count_of(const Space& space) {
  int64_t count = 1;
  for (const Dim& dim : space) count *= dim.size;
  return count;
}

int64_t extra_stride(const Space& space, size_t dim, size_t operand) {
  const int64_t turn = dim > 0 ? space[dim - 1].size * space[dim - 1].strides[operand] : 0;
  return space[dim].strides[operand] - turn;
}

bool is_linear(const Space& space, size_t operand) {
  for (size_t dim = 1; dim < space.size(); ++dim) {
    if (extra_stride(space, dim, operand) != 0) return false;
  }
  return true;
}

}  // namespace tk
