#include "engine/launch.h"

#include <bit>

#include "engine/backend.h"
#include "engine/work.h"

namespace tk {
namespace {

void pack(Arguments& words, int64_t value) { words.push_back(static_cast<uint32_t>(value)); }

// Granlund and Montgomery's division by a constant; see quotient() in kernels/access.h.
void pack_divisor(Arguments& words, int64_t size) {
  const auto shift = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(size - 1)));
  pack(words, size);
  pack(words, ((((int64_t{1} << shift) - size) << 32) / size) + 1);
  pack(words, shift);
}

void pack_space(Arguments& words, const Space& space, size_t rank, size_t operands) {
  for (size_t dim = 0; dim < rank; ++dim) {
    pack_divisor(words, dim < space.size() ? space[dim].size : 1);
    for (size_t operand = 0; operand < operands; ++operand) {
      pack(words, dim < space.size() ? extra_stride(space, dim, operand) : 0);
    }
  }
}

}  // namespace

Launch make_launch(const Program& program, const Schedule& schedule, Backend& backend) {
  Launch launch{.groups = static_cast<uint32_t>(schedule.groups), .work = work_of(program)};
  const int64_t split_bytes = round_up(program.extent(*program.operands().back()), kVectorBytes);
  for (const Node* node : program.operands()) {
    const bool written = node->kind == Node::Kind::kOutput;
    const int64_t earlier_splits = written ? (schedule.splits - 1) * split_bytes : 0;
    launch.bindings.push_back({.buffer = node->operand.buffer,
                               .offset = node->operand.offset,
                               .bytes = earlier_splits + program.extent(*node),
                               .written = written});
  }
  const size_t operands = launch.bindings.size();

  Arguments& words = launch.arguments;
  words.resize(2 * operands);
  pack(words, schedule.groups);
  pack(words, count_of(schedule.inner));
  pack(words, count_of(schedule.outer));
  pack(words, schedule.row_length);
  pack(words, std::countr_zero(static_cast<uint64_t>(schedule.lanes)));
  pack(words, std::countr_zero(static_cast<uint64_t>(schedule.team)));
  pack(words, schedule.chunk);
  pack(words, split_bytes);
  for (const int64_t size : schedule.grid) pack_divisor(words, size);
  const auto constants = program.find(Node::Kind::kConstant);
  for (const int index : constants) {
    const Node& node = program.nodes[index];
    launch.slots.push_back({.constant = node.constant,
                            .first_word = static_cast<int>(words.size()),
                            .words = constant_words(node.dtype)});
    words.append(constant_words(node.dtype), 0);
  }
  if (constants.empty()) pack(words, 0);  // neither language has empty arrays
  pack_space(words, schedule.inner, schedule.variant.inner_rank, operands);
  pack_space(words, schedule.outer, schedule.variant.outer_rank, operands);
  words.resize(round_up(std::ssize(words), 2));  // the struct is aligned as its addresses are

  launch.kernel = backend.kernel({program, schedule.variant, words.size() * sizeof(uint32_t)});
  return launch;
}

}  // namespace tk
