#include "engine/contraction.h"

#include <algorithm>
#include <map>

#include "engine/cuts.h"
#include "engine/families/families.h"
#include "engine/work.h"

namespace tk {
namespace {

using Kind = Node::Kind;

// With fewer rows or columns than this, the other factor is read too seldom for tiles to pay.
constexpr int64_t kMinSide = 3;

// A 24th of the smallest tile for floats. Below that, a group does better with many results.
constexpr int64_t kMinResults = 170;

// Shorter sums are bound by their stores.
constexpr int64_t kMinDepth = 4;

// The operands that a side's bits can name.
constexpr size_t kMaxOperands = 31;

// A result this large fills any device, and so is cut before its sums are.
constexpr int64_t kManyResults = int64_t{1} << 22;

// For each node, the dims along which it changes.
std::vector<DimMask> changes_of(const Program& program) {
  std::vector<DimMask> changes(program.nodes.size());
  for (size_t index = 0; index < changes.size(); ++index) {
    const Node& node = program.nodes[index];
    for (const int argument : node.arguments) changes[index] |= changes[argument];
    for (size_t dim = 0; node.is_source() && dim < program.sizes.size(); ++dim)
      changes[index][dim] = program.sizes[dim] > 1 && node.operand.strides[dim] != 0;
  }
  return changes;
}

bool is_constant(const Program& program, int index) {
  const Node& node = program.nodes[index];
  const auto constant = [&](int argument) { return is_constant(program, argument); };
  return node.kind == Kind::kConstant ||
         (node.kind == Kind::kApply && std::ranges::all_of(node.arguments, constant));
}

// The two values that the term follows from, and the node at which they meet.
struct Meeting {
  int node;
  std::array<int, 2> factors;
};

std::optional<Meeting> meeting_under(const Program& program, int index) {
  const Node& node = program.nodes[index];
  if (node.kind != Kind::kApply) return std::nullopt;
  c10::SmallVector<int, 3> varying;
  for (const int argument : node.arguments) {
    if (!is_constant(program, argument) && !std::ranges::contains(varying, argument))
      varying.push_back(argument);
  }
  if (varying.size() == 1) return meeting_under(program, varying.front());
  if (varying.size() != 2) return std::nullopt;
  return Meeting{.node = index, .factors = {varying[0], varying[1]}};
}

// Appends to `copy` the nodes that `index` needs and that `numbers` lacks.
int copy_cone(const Program& program, int index, Program& copy, std::map<int, int>& numbers) {
  if (const auto known = numbers.find(index); known != numbers.end()) return known->second;
  Node node = program.nodes[index];
  for (int& argument : node.arguments) argument = copy_cone(program, argument, copy, numbers);
  return numbers[index] = copy.add(std::move(node));
}

// Each side has its own copy of what it needs, and so its own way of reading it.
void separate_factors(Contraction& contraction, const Program& program, const Meeting& meeting) {
  Program& factored = contraction.program;
  Program rest = program;
  std::map<int, int> numbers;
  size_t sources = 0;
  for (const int side : {0, 1}) {
    const Node& value = program.nodes[meeting.factors.at(side)];
    const bool is_cast = value.kind == Kind::kApply && value.function.empty();
    std::map<int, int> own;
    const int fetched = copy_cone(
        program, is_cast ? value.arguments.front() : meeting.factors.at(side), factored, own);
    const int stand_in = rest.add({});
    numbers[stand_in] = factored.add(
        {.kind = Kind::kFactor, .dtype = value.dtype, .arguments = {fetched}, .part = side});
    std::ranges::replace(rest.nodes[meeting.node].arguments, meeting.factors.at(side), stand_in);
    for (; sources < factored.operands().size(); ++sources)
      contraction.operands.at(side) |= 1U << (sources % kMaxOperands);
  }
  for (const int output : program.find(Kind::kOutput)) copy_cone(rest, output, factored, numbers);
}

// Those of `dims` in the order of the largest input that has a stride in each. Without one, the
// last is the fastest.
DimOrder order_for_inputs(const Program& program, DimMask dims) {
  DimOrder order;
  for (size_t dim = program.sizes.size(); dim-- > 0;) {
    if (dims[dim] && program.sizes[dim] > 1) order.push_back(dim);
  }
  const Node* lead = nullptr;
  for (const Node* operand : program.operands()) {
    const auto moves = [&](size_t dim) { return operand->operand.strides[dim] != 0; };
    if (operand->kind == Kind::kInput && std::ranges::all_of(order, moves) &&
        (lead == nullptr || program.extent(*operand) > program.extent(*lead)))
      lead = operand;
  }
  if (lead != nullptr)
    std::ranges::stable_sort(order, {}, [&](size_t dim) { return lead->operand.strides[dim]; });
  return order;
}

}  // namespace

std::optional<Contraction> Contraction::of(const Program& program) {
  const auto sums = program.find(Kind::kReduce);
  if (sums.size() != 1 || program.nodes[sums.front()].reducer != Reducer::kSum ||
      program.reduced_numel() < kMinDepth || program.has(Kind::kCheck) ||
      program.computes_with_complex())
    return std::nullopt;
  const int term = program.nodes[sums.front()].arguments.front();
  std::optional<Meeting> meeting = meeting_under(program, term);
  if (!meeting) return std::nullopt;

  const std::vector<DimMask> changes = changes_of(program);
  const auto only_in = [&](int side) {
    return changes[meeting->factors.at(side)] & ~changes[meeting->factors.at(1 - side)] &
           ~program.reduced;
  };
  const DimOrder written = select(program, writing_order(program), /*reduced=*/false);
  const auto* const fastest = std::ranges::find_if(
      written, [&](size_t dim) { return (only_in(0) | only_in(1)).test(dim); });
  if (fastest == written.end()) return std::nullopt;
  if (only_in(kRows)[*fastest]) std::swap(meeting->factors[0], meeting->factors[1]);

  Contraction found{.program = {.sizes = program.sizes, .reduced = program.reduced}};
  found.own[kRows] = order_for_inputs(program, only_in(kRows));
  found.depth = order_for_inputs(program, program.reduced);
  for (const size_t dim : written) {
    if (!only_in(kRows)[dim])
      (only_in(kColumns)[dim] ? found.own[kColumns] : found.batch).push_back(dim);
  }
  const int64_t rows = found.count(found.own[kRows]);
  const int64_t columns = found.count(found.own[kColumns]);
  if (std::min(rows, columns) < kMinSide || rows * columns < kMinResults) return std::nullopt;

  separate_factors(found, program, *meeting);
  if (found.program.operands().size() > kMaxOperands) return std::nullopt;
  found.is_product = term == meeting->node && program.nodes[term].function == "mul";
  return found;
}

const Node& Contraction::factor(Side side) const {
  return program.nodes[program.find(Kind::kFactor)[side]];
}

int64_t Contraction::count(const DimOrder& dims) const {
  int64_t product = 1;
  for (const size_t dim : dims) product *= program.sizes[dim];
  return product;
}

DimOrder Contraction::result_order() const {
  DimOrder order = own[kColumns];
  order.append(own[kRows]);
  order.append(batch);
  return order;
}

std::optional<size_t> Contraction::dim_to_cut(const Limits& limits) const {
  const DimOrder kept = result_order();
  const auto longest = [&](const DimOrder& dims) {
    return std::ranges::max(dims, {}, [&](size_t dim) { return program.sizes[dim]; });
  };
  // The sums that splits hand over must be within reach, and so must those of two halves.
  const int64_t results = count(kept);
  const int64_t sets = std::max<int64_t>(least_splits(*this, limits), 2);
  if (results * sets > limits.max_offset / int64_t{sizeof(double)}) return longest(kept);
  if (!operands_fit(program, limits)) return oversized_dim(program, limits);
  if (count(depth) > limits.max_offset / 2) return longest(depth);
  if (work_of(program) <= limits.max_work) return std::nullopt;
  return longest(results >= kManyResults ? kept : depth);
}

}  // namespace tk
