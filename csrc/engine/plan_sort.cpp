// A merge sort. A row that does not fit in a group passes through scratch memory, as pairs of a key
// and a place:
//
//   the program's keys --sort--> pairs --merge--> pairs ... --merge--> the rest of the program
//
// Where only the first few of a row are wanted, each segment gives just that many, and those are
// sorted in the same way.

#include <algorithm>

#include "engine/cuts.h"
#include "engine/families/segments.h"
#include "engine/handover.h"
#include "engine/plan.h"
#include "engine/work.h"

namespace tk {
namespace {

using Kind = Node::Kind;

/// The keys, and the places.
using Pairs = std::array<Operand, 2>;

// Picking the best of each segment pays if it makes a row at least this much shorter.
constexpr int64_t kMinShrinking = 2;

// What it takes to merge an element once in shared memory, in the units of work_of().
constexpr int64_t kMergeWork = 64;

int sort_in(const Program& program) { return program.find(Kind::kSort).front(); }

ScalarType dtype_of_part(const Node& sort, int part) { return part == 0 ? sort.dtype : c10::kInt; }

// The program up to its sort, of which it writes `kept` pairs a segment.
Program writing(Program program, const Pairs& pairs, int64_t kept) {
  drop_writes(program);
  const int sort = sort_in(program);
  program.nodes[sort].kept = kept;
  for (const int part : {0, 1}) {
    const int sorted = program.add_part(sort, part);
    program.nodes[sorted].dtype = dtype_of_part(program.nodes[sort], part);
    program.add_output(sorted, pairs.at(part));
  }
  program.prune();
  return program;
}

// The program from its sort on. Stored keys already rise in the order that is wanted.
Program reading(Program program, const Pairs& pairs) {
  const int sort = sort_in(program);
  for (const int part : {0, 1}) {
    const int input = program.add_input(dtype_of_part(program.nodes[sort], part), pairs.at(part));
    program.nodes[sort].arguments[part] = input;
  }
  program.nodes[sort].descending = false;
  program.prune();
  return program;
}

}  // namespace

void Plan::add_sort(Program program) {
  const Limits& limits = backend_->limits();
  const Node sort = program.nodes[sort_in(program)];
  DimOrder order = select(program, reading_order(program), /*reduced=*/false);
  const bool has_room = program.numel() * element_size(sort.dtype) <= limits.max_offset;
  if (!order.empty() && (!has_room || oversized_dim(program, limits))) {
    for (Program& half : halves(program, order.back())) add(std::move(half));
    return;
  }

  const size_t dim = select(program, reading_order(program), /*reduced=*/true).front();
  const int64_t length = program.sizes[dim];
  const int64_t segment = sorted_at_once(program, limits);
  if (length <= segment) return add_sort_pass(program, schedule_sort(program, limits));

  order.insert(order.begin(), dim);
  const auto reserve_pairs = [&](c10::IntArrayRef sizes) {
    return Pairs{reserve_array(sort.dtype, sizes, order), reserve_array(c10::kInt, sizes, order)};
  };
  if (sort.kept * kMinShrinking <= segment) {
    DimVector fewer = program.sizes;
    fewer[dim] = (length / segment * sort.kept) + std::min(length % segment, sort.kept);
    // The first pass still walks whole rows, but stores no further than `fewer`.
    const Pairs best = reserve_pairs(fewer);
    const Program first = writing(program, best, sort.kept);
    add_sort_pass(first, schedule_sort(first, limits));
    program.sizes = fewer;
    return add(reading(std::move(program), best));
  }

  Pairs from = reserve_pairs(program.sizes);
  Pairs to = length > 2 * segment ? reserve_pairs(program.sizes) : Pairs();
  const Program first = writing(program, from, length);
  add_sort_pass(first, schedule_sort(first, limits));
  for (int64_t sorted = segment; sorted < length; sorted *= 2) {
    Program pass = reading(program, from);
    if (2 * sorted < length) pass = writing(std::move(pass), to, length);
    add_sort_pass(pass, schedule_merge(pass, sorted, limits));
    std::swap(from, to);
  }
}

void Plan::add_sort_pass(const Program& program, Schedule schedule) {
  const int64_t merges = bits_in(schedule.variant.threads);
  const int64_t groups = schedule.groups;
  const int64_t work = ceil_div(work_of(program), groups) +
                       (schedule.variant.group_elements() * merges * kMergeWork);
  const int64_t at_once = std::clamp<int64_t>(backend_->limits().max_work / work, 1, groups);
  schedule.pass("first_group", 0);
  for (int64_t first = 0; first < groups; first += at_once) {
    schedule.parameters.back().value = first;
    schedule.groups = std::min(at_once, groups - first);
    launches_.push_back(make_launch(program, schedule, *backend_));
    launches_.back().work = schedule.groups * work;
  }
}

}  // namespace tk
