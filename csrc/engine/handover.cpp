#include "engine/handover.h"

#include <functional>

#include "engine/stages.h"

namespace tk {

using Kind = Node::Kind;

Program without_outputs(Program program, c10::function_ref<bool(int)> drops) {
  for (const int output : program.find(Kind::kOutput)) {
    if (drops(output)) program.nodes[output] = {};
  }
  return program;
}

Handover::Handover(const Program& program, const DimOrder& order, int64_t start) {
  const Stages stages(program.nodes);
  for (const int reduction : program.find(Kind::kReduce)) {
    if (stages.ready[reduction] > 1) continue;
    const Node& node = program.nodes[reduction];
    for (int part = 0; part < std::ssize(node.arguments); ++part) {
      Operand operand{.buffer = kScratch,
                      .offset = start + set_bytes_,
                      .strides = DimVector(program.sizes.size())};
      int64_t stride = element_size(node.dtype);
      for (const size_t dim : select(program, order, /*reduced=*/false))
        operand.strides[dim] = std::exchange(stride, stride * program.sizes[dim]);
      set_bytes_ += round_up(stride, kVectorBytes);  // as split_bytes() counts
      arrays_.push_back({reduction, part, std::move(operand)});
    }
  }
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

std::array<Program, 2> Handover::peeled(const Program& program) const {
  const Stages stages(program.nodes);
  const auto is_early = [&](int output) {
    return stages.ready[output] <= 1 && program.per_row(program.nodes[output]);
  };
  Program head = without_outputs(program, std::not_fn(is_early));
  Program tail = without_outputs(program, is_early);
  for (const int index : program.find(Kind::kPart)) {
    const Node& part = program.nodes[index];
    for (const Array& array : arrays_) {
      if (array.reduction != part.arguments.front() || array.part != part.part) continue;
      head.add_output(index, array.operand);
      tail.nodes[index] = {.kind = Kind::kInput, .dtype = part.dtype, .operand = array.operand};
    }
  }
  return {std::move(head), std::move(tail)};
}

}  // namespace tk
