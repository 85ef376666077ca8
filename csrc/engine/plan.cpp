// Cuts a program into pieces that one kernel can do. The schedule_*.cpp files choose that kernel.

#include "engine/plan.h"

#include <algorithm>
#include <cstring>

#include "engine/work.h"

namespace tk {
namespace {

using Kind = Node::Kind;

// The buffer that holds a plan's partial sums.
constexpr int kScratch = -1;

// Cuts fall on a multiple of this, so that both pieces keep the whole's alignment.
constexpr int64_t kCutMultiple = kVectorBytes;

// The dim to halve if the program is beyond a kernel's 32-bit offsets.
std::optional<size_t> oversized_dim(const Program& program, const Limits& limits) {
  const auto operands = program.operands();
  const auto fits = [&](const Node* node) { return program.extent(*node) <= limits.max_offset; };
  if (program.numel() <= limits.max_offset / 2 && std::ranges::all_of(operands, fits)) {
    return std::nullopt;
  }
  DimVector reach(program.sizes.size());
  for (size_t dim = 0; dim < reach.size(); ++dim) {
    int64_t stride = 1;
    for (const Node* node : operands) stride = std::max(stride, node->operand.strides[dim]);
    reach[dim] = (program.sizes[dim] - 1) * stride;
  }
  return std::ranges::max_element(reach) - reach.begin();
}

// The dim to halve if the program is too much for one launch.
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

template <typename Predicate>
Program keeping_outputs(Program program, const Predicate& keep) {
  for (Node& node : program.nodes) {
    if (node.kind == Kind::kOutput && !keep(node)) node = {};
  }
  return program;
}

// The program that only writes the first sum to `sums`.
Program up_to_first_sum(const Program& program, const Operand& sums) {
  Program head = keeping_outputs(program, [](const Node&) { return false; });
  head.add_output(program.find(Kind::kSum).front(), sums);
  head.prune();
  return head;
}

// The program that gets its one sum from partial sums over the dims `summed`. There are `count`
// sets of them, `stride` bytes apart.
Program from_partial_sums(Program program, DimMask summed, Operand partials, int64_t count,
                          int64_t stride) {
  size_t last_summed = 0;
  for (size_t dim = 0; dim < program.sizes.size(); ++dim) {
    if (!summed[dim] || program.sizes[dim] == 1) continue;
    program.sizes[dim] = 1;
    last_summed = dim;
  }
  program.sizes[last_summed] = count;
  partials.strides[last_summed] = stride;
  const int sum = program.find(Kind::kSum).front();
  const int input = program.add_input(program.nodes[sum].dtype, std::move(partials));
  program.nodes[sum].arguments = {input};
  return program;
}

// Whole vectors, so that every set of them is aligned alike.
int64_t bytes_of_sums(const Program& program) {
  const Node& sum = program.nodes[program.find(Kind::kSum).front()];
  return round_up(program.numel() / program.reduced_numel() * element_size(sum.dtype),
                  kVectorBytes);
}

// Reductions walk memory in the order of their largest input.
DimOrder reading_order(const Program& program) {
  return order_of(program, *program.operands()[program.largest_input()]);
}

DimOrder writing_order(const Program& program) {
  return order_of(program, *program.operands().back());
}

}  // namespace

Plan::Plan(Program program, Backend& backend) : backend_(&backend) { add(std::move(program)); }

void Plan::add(Program program) {
  program.prune();
  if (program.nodes.empty() || program.numel() == 0) return;
  const int64_t scratch_before = scratch_in_use_;
  const auto sums = program.find(Kind::kSum);
  const auto per_row = [&](int output) { return program.per_row(program.nodes[output]); };
  if (sums.empty() || program.reduced_numel() == 1) {
    for (const int sum : sums) program.nodes[sum].kind = Kind::kApply;
    add_elementwise(std::move(program));
  } else if (sums.size() == 1 && std::ranges::all_of(program.find(Kind::kOutput), per_row)) {
    add_reduction(program);
  } else {
    add_row_program(program);
  }
  scratch_in_use_ = scratch_before;  // launches keep their order, so later ones may reuse the room
}

void Plan::add_elementwise(Program program) {
  if (program.reduced_numel() > 1) {
    // What is left of a row program once its sums are known: its two kinds of output part ways.
    const auto per_row = [&](const Node& node) { return program.per_row(node); };
    Program rows = keeping_outputs(program, per_row);
    for (size_t dim = 0; dim < rows.sizes.size(); ++dim) {
      if (rows.reduced[dim]) rows.sizes[dim] = 1;
    }
    add(std::move(rows));
    Program elements = keeping_outputs(program, std::not_fn(per_row));
    elements.reduced.reset();
    add(std::move(elements));
  } else if (const auto dim = dim_to_cut(program, writing_order(program), backend_->limits())) {
    for (Program& half : halves(program, *dim)) add(std::move(half));
  } else {
    const auto tiled = schedule_tile(program, backend_->limits());
    launches_.push_back(make_launch(
        program, tiled ? *tiled : schedule_map(program, backend_->limits()), *backend_));
  }
}

void Plan::add_reduction(const Program& program) {
  const Limits& limits = backend_->limits();
  const DimOrder order = reading_order(program);
  if (const auto dim = dim_to_cut(program, order, limits)) {
    auto pieces = halves(program, *dim);
    if (!program.reduced[*dim]) {
      for (Program& half : pieces) add(std::move(half));
      return;
    }
    const Operand partials = reserve_sums(program, order, 2);
    Operand each = partials;
    for (const Program& half : pieces) {
      add(up_to_first_sum(half, each));
      each.offset += bytes_of_sums(program);
    }
    add(from_partial_sums(program, program.reduced, partials, 2, bytes_of_sums(program)));
    return;
  }

  if (const auto dims = dims_to_sum_first(program, order, limits))
    return add_two_passes(program, order, *dims);
  const Schedule schedule = schedule_reduction(program, order, limits);
  if (schedule.splits > 1) return add_two_passes(program, order, program.reduced);
  launches_.push_back(make_launch(program, schedule, *backend_));
}

void Plan::add_two_passes(const Program& program, const DimOrder& order, DimMask first) {
  Program head = program;
  head.reduced = first;
  head = up_to_first_sum(head, reserve_sums(head, order, 0));
  const Schedule schedule = schedule_reduction(head, order, backend_->limits());
  const Operand partials = reserve_sums(head, order, schedule.splits);
  launches_.push_back(make_launch(head, schedule, *backend_));
  add(from_partial_sums(program, first, partials, schedule.splits, bytes_of_sums(head)));
}

void Plan::add_row_program(const Program& program) {
  const DimOrder order = reading_order(program);
  const auto dim = dim_to_cut(program, order, backend_->limits());
  if (dim && !program.reduced[*dim]) {
    for (Program& half : halves(program, *dim)) add(std::move(half));
    return;
  }
  if (!dim) {
    if (const auto schedule = schedule_whole_rows(program, order, backend_->limits())) {
      launches_.push_back(make_launch(program, *schedule, *backend_));
      return;
    }
  }
  const Operand sums = reserve_sums(program, order, 1);
  add(up_to_first_sum(program, sums));
  Program tail = program;
  Node& sum = tail.nodes[tail.find(Kind::kSum).front()];
  sum = {.kind = Kind::kInput, .dtype = sum.dtype, .operand = sums};
  add(std::move(tail));
}

Operand Plan::reserve_sums(const Program& program, const DimOrder& order, int64_t copies) {
  Operand sums{
      .buffer = kScratch, .offset = scratch_in_use_, .strides = DimVector(program.sizes.size())};
  int64_t stride = element_size(program.nodes[program.find(Kind::kSum).front()].dtype);
  for (const size_t dim : select(program, order, /*reduced=*/false)) {
    sums.strides[dim] = stride;
    stride *= program.sizes[dim];
  }
  scratch_in_use_ += bytes_of_sums(program) * copies;
  scratch_bytes_ = std::max(scratch_bytes_, scratch_in_use_);
  return sums;
}

void Plan::run(std::span<const void* const> buffers, std::span<const Words> constants) const {
  const c10::DataPtr scratch =
      scratch_bytes_ > 0 ? backend_->allocator().allocate(scratch_bytes_) : c10::DataPtr();
  for (const Launch& launch : launches_) {
    Arguments arguments = launch.arguments;
    uint32_t* slot = arguments.data();
    for (const Binding& binding : launch.bindings) {
      const void* buffer = binding.buffer == kScratch ? scratch.get() : buffers[binding.buffer];
      const uint64_t address = reinterpret_cast<uintptr_t>(buffer) + binding.offset;
      std::memcpy(slot, &address, sizeof address);
      slot += 2;
    }
    for (const auto& [constant, first_word, words] : launch.slots)
      std::copy_n(constants[constant].begin(), words, &arguments[first_word]);
    backend_->run(launch, arguments);
  }
}

}  // namespace tk
