// Cuts a program into pieces that one kernel can do. The families choose that kernel.

#include "engine/plan.h"

#include <algorithm>
#include <cstring>

#include "engine/cuts.h"
#include "engine/families/families.h"
#include "engine/families/tiling.h"
#include "engine/handover.h"
#include "engine/stages.h"

namespace tk {
namespace {

using Kind = Node::Kind;

// A row of one term is its own total.
void skip_reductions(Program& program) {
  for (const int index : program.find(Kind::kPart)) {
    Node& node = program.nodes[index];
    node = {.dtype = node.dtype,
            .arguments = {program.nodes[node.arguments.front()].arguments[node.part]}};
  }
  program.prune();
}

// The pieces that one launch can take, of a program whose short rows must not be cut.
std::vector<Program> with_whole_rows(Program program, const Limits& limits) {
  const DimOrder order = writing_order(program);
  const DimOrder rows = select(program, order, /*reduced=*/false);
  const auto dim = dim_to_cut(program, order, limits);
  if (!dim || rows.empty()) return {std::move(program)};
  std::vector<Program> pieces;
  for (Program& half : halves(program, program.reduced[*dim] ? rows.back() : *dim))
    std::ranges::move(with_whole_rows(std::move(half), limits), std::back_inserter(pieces));
  return pieces;
}

}  // namespace

Plan::Plan(Program program, Backend& backend) : backend_(&backend) { add(std::move(program)); }

Plan::Plan(std::span<const Program> programs, int64_t scratch_bytes, Backend& backend)
    : backend_(&backend) {
  reserve(scratch_bytes);
  for (const Program& program : programs) add(program);
}

void Plan::add(Program program) {
  program.prune();
  if (program.nodes.empty() || program.numel() == 0) return;
  if (program.reduced_numel() == 1) skip_reductions(program);
  const int64_t scratch_before = scratch_in_use_;
  const int stages = Stages(program.nodes).count();
  TORCH_INTERNAL_ASSERT(!program.has(Kind::kReduce) || !program.has(Kind::kStore));
  const auto per_row = [&](int output) { return program.per_row(program.nodes[output]); };
  if (std::ranges::any_of(program.nodes, restarts)) {
    for (const Program& piece : with_whole_rows(std::move(program), backend_->limits()))
      launches_.push_back(
          make_launch(piece, schedule_serial(piece, backend_->limits()), *backend_));
  } else if (program.has(Kind::kScan)) {
    add_scan(std::move(program));
  } else if (program.has(Kind::kSort)) {
    add_sort(std::move(program));
  } else if (stages == 0) {
    add_elementwise(std::move(program));
  } else if (stages == 1 && std::ranges::all_of(program.find(Kind::kOutput), per_row)) {
    add_reduction(program);
  } else {
    add_row_program(program);
  }
  scratch_in_use_ = scratch_before;  // launches keep their order, so later ones may reuse the room
}

void Plan::add_elementwise(Program program) {
  const Limits& limits = backend_->limits();
  if (program.reduced_numel() > 1) {
    // What is left of a row program once its totals are known: its two kinds of output part ways.
    const auto per_row = [&](int output) { return program.per_row(program.nodes[output]); };
    Program rows = without_outputs(program, std::not_fn(per_row));
    for (size_t dim = 0; dim < rows.sizes.size(); ++dim) {
      if (rows.reduced[dim]) rows.sizes[dim] = 1;
    }
    add(std::move(rows));
    Program elements = without_outputs(program, per_row);
    elements.reduced.reset();
    add(std::move(elements));
  } else if (const auto dim = dim_to_cut(program, writing_order(program), limits)) {
    for (Program& half : halves(program, *dim)) add(std::move(half));
  } else {
    const auto tiled = schedule_tile(program, limits);
    launches_.push_back(
        make_launch(program, tiled ? *tiled : schedule_map(program, limits), *backend_));
  }
}

void Plan::add_reduction(const Program& program) {
  const Limits& limits = backend_->limits();
  const DimOrder order = reading_order(program);
  const auto contraction = Contraction::of(program);
  if (const auto dim =
          contraction ? contraction->dim_to_cut(limits) : dim_to_cut(program, order, limits)) {
    auto pieces = halves(program, *dim);
    if (!program.reduced[*dim]) {
      for (Program& half : pieces) add(std::move(half));
      return;
    }
    const Handover handover(program, contraction ? contraction->result_order() : order,
                            scratch_in_use_);
    reserve(2 * handover.set_bytes());
    for (const int set : {0, 1}) add(handover.writing(pieces.at(set), set));
    add(handover.merging(program, program.reduced, 2));
    return;
  }

  if (contraction) return add_contraction(program, *contraction);
  if (const auto window = schedule_window(program, limits))
    return launches_.push_back(make_launch(program, *window, *backend_));
  if (const auto dims = dims_to_reduce_first(program, order, limits))
    return add_two_passes(program, order, *dims);
  const Schedule schedule = schedule_reduction(program, order, limits);
  if (schedule.splits > 1) return add_two_passes(program, order, program.reduced);
  launches_.push_back(make_launch(program, schedule, *backend_));
}

void Plan::add_two_passes(const Program& program, const DimOrder& order, DimMask first) {
  Program head = program;
  head.reduced = first;
  const Handover handover(head, order, scratch_in_use_);
  head = handover.writing(std::move(head), 0);
  const Schedule schedule = schedule_reduction(head, order, backend_->limits());
  reserve(schedule.splits * handover.set_bytes());
  launches_.push_back(make_launch(head, schedule, *backend_));
  add(handover.merging(program, first, schedule.splits));
}

void Plan::add_contraction(const Program& program, const Contraction& contraction) {
  const Tiling tiling = choose_tiling(contraction, backend_->limits());
  const auto launch = [&](const Contraction& first) {
    launches_.push_back(make_launch(
        first.program, schedule_contraction(first, tiling, backend_->limits()), *backend_));
  };
  if (tiling.splits == 1) return launch(contraction);
  const Handover handover(program, contraction.result_order(), scratch_in_use_);
  reserve(tiling.splits * handover.set_bytes());
  launch(Contraction::of(handover.writing(program, 0)).value());
  add(handover.merging(program, program.reduced, tiling.splits));
}

void Plan::add_row_program(const Program& program) {
  const DimOrder order = reading_order(program);
  const auto dim = dim_to_cut(program, order, backend_->limits());
  if (dim && !program.reduced[*dim]) {
    for (Program& half : halves(program, *dim)) add(std::move(half));
    return;
  }
  if (const auto schedule =
          dim ? std::nullopt : schedule_unsplit(program, order, backend_->limits())) {
    launches_.push_back(make_launch(program, *schedule, *backend_));
    return;
  }
  Peeled peeled = peel(program, order, scratch_in_use_);
  reserve(peeled.bytes);
  add(std::move(peeled.head));
  add(std::move(peeled.tail));
}

void Plan::reserve(int64_t bytes) {
  scratch_in_use_ += bytes;
  scratch_bytes_ = std::max(scratch_bytes_, scratch_in_use_);
}

Operand Plan::reserve_array(ScalarType dtype, c10::IntArrayRef sizes, const DimOrder& order) {
  Operand array{.buffer = kScratch, .offset = scratch_in_use_, .strides = DimVector(sizes.size())};
  int64_t bytes = element_size(dtype);
  for (const size_t dim : order) array.strides[dim] = std::exchange(bytes, bytes * sizes[dim]);
  reserve(round_up(bytes, kVectorBytes));
  return array;
}

void Plan::run(std::span<const void* const> buffers, std::span<const Words> constants) const {
  const c10::DataPtr scratch =
      scratch_bytes_ > 0 ? backend_->allocator().allocate(scratch_bytes_) : c10::DataPtr();
  const auto start_of = [&](int buffer) -> const void* {
    if (buffer >= 0) return buffers[buffer];
    if (buffer == kNoMemory) return nullptr;
    if (buffer == kScratch) return scratch.get();
    TORCH_INTERNAL_ASSERT(backend_->fault_record() != nullptr);
    return backend_->fault_record();
  };
  for (const Launch& launch : launches_) {
    Arguments arguments = launch.arguments;
    uint32_t* slot = arguments.data();
    for (const Binding& binding : launch.bindings) {
      const uint64_t address =
          reinterpret_cast<uintptr_t>(start_of(binding.buffer)) + binding.offset;
      std::memcpy(slot, &address, sizeof address);
      slot += 2;
    }
    for (const auto& [constant, first_word, words] : launch.slots)
      std::copy_n(constants[constant].begin(), words, &arguments[first_word]);
    backend_->run(launch, arguments);
  }
}

}  // namespace tk
