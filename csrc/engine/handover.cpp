#include "engine/handover.h"

#include <functional>

#include "engine/stages.h"

namespace tk {

namespace {

using Kind = Node::Kind;

// An element for each row, dense in `order`, from `end` on. Moves that past it, by whole vectors as
// split_bytes() counts them.
Operand next_array(const Program& program, const DimOrder& order, ScalarType dtype, int64_t& end) {
  Operand array{.buffer = kScratch, .offset = end, .strides = DimVector(program.sizes.size())};
  int64_t stride = element_size(dtype);
  for (const size_t dim : select(program, order, /*reduced=*/false))
    array.strides[dim] = std::exchange(stride, stride * program.sizes[dim]);
  end += round_up(stride, kVectorBytes);
  return array;
}

}  // namespace

Program without_outputs(Program program, c10::function_ref<bool(int)> drops) {
  for (const int output : program.find(Kind::kOutput)) {
    if (drops(output)) program.nodes[output] = {};
  }
  return program;
}

void drop_writes(Program& program) {
  for (Node& node : program.nodes) {
    if (node.kind == Kind::kOutput || node.kind == Kind::kStore) node = {};
  }
}

Handover::Handover(const Program& program, const DimOrder& order, int64_t start) {
  int64_t end = start;
  for (const int reduction : program.find(Kind::kReduce)) {
    const Node& node = program.nodes[reduction];
    for (int part = 0; part < std::ssize(node.arguments); ++part)
      arrays_.push_back({reduction, part, next_array(program, order, node.dtype, end)});
  }
  set_bytes_ = end - start;
}

Program Handover::writing(Program program, int64_t set) const {
  program = without_outputs(std::move(program), [](int /*output*/) { return true; });
  for (Array array : arrays_) {
    array.operand.offset += set * set_bytes_;
    program.add_output(program.add_part(array.reduction, array.part), std::move(array.operand));
  }
  program.prune();
  return program;
}

Program Handover::merging(Program program, DimMask merged, int64_t sets) const {
  size_t last_merged = 0;
  for (size_t dim = 0; dim < program.sizes.size(); ++dim) {
    if (!merged[dim] || program.sizes[dim] == 1) continue;
    program.sizes[dim] = 1;
    last_merged = dim;
  }
  program.sizes[last_merged] = sets;
  for (Array array : arrays_) {
    array.operand.strides[last_merged] = set_bytes_;
    const int input = program.add_input(program.nodes[array.reduction].dtype, array.operand);
    program.nodes[array.reduction].arguments[array.part] = input;
  }
  return program;
}

Peeled peel(const Program& program, const DimOrder& order, int64_t start) {
  const Stages stages(program.nodes);
  const auto is_early = [&](int output) {
    return stages.ready[output] <= 1 && program.per_row(program.nodes[output]);
  };
  Peeled peeled{.head = without_outputs(program, std::not_fn(is_early)),
                .tail = without_outputs(program, is_early)};
  int64_t end = start;
  std::vector<bool> seen(program.nodes.size());
  const auto hand_over = [&](const auto& self, int index) -> void {
    if (seen[index]) return;
    seen[index] = true;
    const Node& node = program.nodes[index];
    if (stages.is_settled(index) && stages.ready[index] == 1) {
      Operand array = next_array(program, order, node.dtype, end);
      peeled.head.add_output(index, array);
      peeled.tail.nodes[index] = {
          .kind = Kind::kInput, .dtype = node.dtype, .operand = std::move(array)};
    } else {
      for (const int argument : node.arguments) self(self, argument);
    }
  };
  for (const int output : peeled.tail.find(Kind::kOutput)) hand_over(hand_over, output);
  peeled.bytes = end - start;
  return peeled;
}

}  // namespace tk
