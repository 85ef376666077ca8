#include "engine/launch.h"

#include <algorithm>
#include <bit>

#include "engine/backend.h"
#include "engine/work.h"

namespace tk {
namespace {

// Declares the fields of the kernel's `args` and packs their values, so that the two agree.
class Block {
 public:
  explicit Block(Arguments& words) : words_(words) {}

  void addresses(size_t count) {
    declare("Address", "address[OPERANDS]");
    words_.append(2 * count, 0);
  }

  void parameter(const Parameter& parameter) {
    const bool divides = parameter.type == Parameter::Type::kDivisor;
    declare(divides ? "Divisor" : "uint", parameter.name);
    divides ? pack_divisor(parameter.value) : pack(parameter.value);
  }

  c10::SmallVector<Slot, 2> constants(const Program& program) {
    c10::SmallVector<Slot, 2> slots;
    const int first = static_cast<int>(words_.size());
    for (const int index : program.find(Node::Kind::kConstant)) {
      const Node& node = program.nodes[index];
      slots.push_back({node.constant, static_cast<int>(words_.size()), words_in(node.dtype)});
      words_.append(words_in(node.dtype), 0);
    }
    if (slots.empty()) pack(0);  // neither language has empty arrays
    declare("Constant", "constant[" + std::to_string(words_.size() - first) + "]");
    return slots;
  }

  void dims(const Schedule& schedule, size_t operands) {
    size_t rank = schedule.variant.inner_rank + schedule.variant.outer_rank;
    pack_space(schedule.inner, schedule.variant.inner_rank, operands);
    pack_space(schedule.outer, schedule.variant.outer_rank, operands);
    for (const Space& space : schedule.further) {
      pack_space(space, space.size(), operands);
      rank += space.size();
    }
    declare("Dim", "dim[" + std::to_string(rank) + "]");
  }

  std::string finish() && {
    words_.resize(round_up(std::ssize(words_), 2));  // the struct is aligned as its addresses are
    return std::move(fields_);
  }

 private:
  void declare(std::string_view type, std::string_view name) {
    fields_.append(type).append(" ").append(name).append("; ");
  }

  void pack(int64_t value) { words_.push_back(static_cast<uint32_t>(value)); }

  // Granlund and Montgomery's division by a constant; see quotient() in kernels/access.h.
  void pack_divisor(int64_t size) {
    const auto shift = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(size - 1)));
    pack(size);
    pack(((((int64_t{1} << shift) - size) << 32) / size) + 1);
    pack(shift);
  }

  void pack_space(const Space& space, size_t rank, size_t operands) {
    for (size_t dim = 0; dim < rank; ++dim) {
      pack_divisor(dim < space.size() ? space[dim].size : 1);
      for (size_t operand = 0; operand < operands; ++operand)
        pack(dim < space.size() ? extra_stride(space, dim, operand) : 0);
    }
  }

  Arguments& words_;
  std::string fields_;
};

Binding bind(const Program& program, const Node& node, int64_t splits) {
  const Operand& operand = node.operand;
  Binding binding{
      .buffer = operand.buffer, .offset = operand.offset, .bytes = program.extent(node)};
  if (node.kind == Node::Kind::kOutput) {
    binding.written = true;
    if (splits > 1) binding.bytes += (splits - 1) * split_bytes(program);
  } else if (node.kind == Node::Kind::kPosition) {
    binding.bytes += operand.reach - element_size(node.dtype);
    // Faults need no order among themselves, so a kCheck does not count.
    binding.written = std::ranges::any_of(program.find(Node::Kind::kStore), [&](int store) {
      return &program.nodes[program.nodes[store].arguments.front()] == &node;
    });
  }
  return binding;
}

}  // namespace

int64_t split_bytes(const Program& program) {
  int64_t bytes = 0;
  for (const int output : program.find(Node::Kind::kOutput))
    bytes += round_up(program.extent(program.nodes[output]), kVectorBytes);
  return bytes;
}

Launch make_launch(const Program& program, const Schedule& schedule, Backend& backend) {
  Launch launch{.groups = static_cast<uint32_t>(schedule.groups), .work = work_of(program)};
  for (const Node* node : program.operands())
    launch.bindings.push_back(bind(program, *node, schedule.splits));

  Block block(launch.arguments);
  block.addresses(launch.bindings.size());
  block.parameter({"groups", schedule.groups});
  block.parameter({"inner_count", count_of(schedule.inner)});
  block.parameter({"outer_count", count_of(schedule.outer)});
  block.parameter({"row_length", schedule.row_length});
  for (const Parameter& parameter : schedule.parameters) block.parameter(parameter);
  launch.slots = block.constants(program);
  block.dims(schedule, launch.bindings.size());
  std::string fields = std::move(block).finish();

  launch.kernel = backend.kernel(
      {program, schedule.variant, std::move(fields), launch.arguments.size() * sizeof(uint32_t)});
  return launch;
}

}  // namespace tk
