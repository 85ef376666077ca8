#include "engine/program.h"

#include <c10/util/accumulate.h>

#include <algorithm>

namespace tk {

int Program::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

int Program::add_input(ScalarType dtype, Operand operand) {
  return add({.kind = Node::Kind::kInput, .dtype = dtype, .operand = std::move(operand)});
}

int Program::add_part(int reduction, int part) {
  return add({.kind = Node::Kind::kPart,
              .dtype = nodes[reduction].dtype,
              .arguments = {reduction},
              .part = part});
}

int Program::add_output(int value, Operand operand) {
  return add({.kind = Node::Kind::kOutput,
              .dtype = nodes[value].dtype,
              .arguments = {value},
              .operand = std::move(operand)});
}

void Program::prune() {
  auto roots = find(Node::Kind::kOutput);
  roots.append(find(Node::Kind::kStore));
  std::vector<Node> old = std::exchange(nodes, {});
  nodes.reserve(old.size());
  c10::SmallVector<int, 32> renumbered(old.size(), -1);
  const auto keep = [&](const auto& self, int index) -> int {
    if (renumbered[index] < 0) {
      for (int& argument : old[index].arguments) argument = self(self, argument);
      const auto same = std::ranges::find(nodes, old[index]);
      renumbered[index] =
          same != nodes.end() ? static_cast<int>(same - nodes.begin()) : add(std::move(old[index]));
    }
    return renumbered[index];
  };
  for (const int root : roots) keep(keep, root);
}

void Program::narrow(size_t dim, int64_t start, int64_t length) {
  sizes[dim] = length;
  for (Node& node : nodes) {
    if (!node.operand.strides.empty()) node.operand.offset += start * node.operand.strides[dim];
  }
}

c10::SmallVector<int, 8> Program::find(Node::Kind kind) const {
  c10::SmallVector<int, 8> found;
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].kind == kind) found.push_back(static_cast<int>(index));
  }
  return found;
}

bool Program::has(Node::Kind kind) const {
  return std::ranges::find(nodes, kind, &Node::kind) != nodes.end();
}

c10::SmallVector<const Node*, 8> Program::operands() const {
  c10::SmallVector<const Node*, 8> found;
  for (const Node& node : nodes) {
    if (node.is_source()) found.push_back(&node);
  }
  for (const int output : find(Node::Kind::kOutput)) found.push_back(&nodes[output]);
  return found;
}

size_t Program::largest_input() const {
  const auto all = operands();
  const auto bytes = [&](const Node* node) -> int64_t {
    if (node->kind == Node::Kind::kPosition) return -1;
    return node->kind == Node::Kind::kInput ? extent(*node) : 0;
  };
  return std::ranges::max_element(all, {}, bytes) - all.begin();
}

const Node& Program::main_operand() const {
  return *(has(Node::Kind::kOutput) ? operands().back() : operands()[largest_input()]);
}

bool Program::computes_addresses() const {
  return has(Node::Kind::kLoad) || has(Node::Kind::kStore) || has(Node::Kind::kCheck);
}

int64_t Program::numel() const { return c10::multiply_integers(sizes); }

int64_t Program::reduced_numel() const {
  int64_t count = 1;
  for (size_t dim = 0; dim < std::min(sizes.size(), kMaxRank); ++dim) {
    if (reduced[dim]) count *= sizes[dim];
  }
  return count;
}

bool Program::costly() const { return std::ranges::any_of(nodes, &Node::costly); }

bool Program::computes_with(c10::function_ref<bool(ScalarType)> holds) const {
  const auto holds_at = [&](int index) { return holds(nodes[index].dtype); };
  return std::ranges::any_of(nodes, [&](const Node& node) {
    const bool computes = node.kind == Node::Kind::kApply || node.merges();
    return computes && (holds(node.dtype) || std::ranges::any_of(node.arguments, holds_at));
  });
}

bool Program::computes_with_complex() const {
  return computes_with([](ScalarType dtype) { return c10::isComplexType(dtype); });
}

bool Program::per_row(const Node& operand) const {
  for (size_t dim = 0; dim < std::min(sizes.size(), kMaxRank); ++dim) {
    if (reduced[dim] && sizes[dim] > 1 && operand.operand.strides[dim] != 0) return false;
  }
  return true;
}

int64_t Program::extent(const Node& operand) const {
  int64_t bytes = element_size(operand.dtype);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    bytes += (sizes[dim] - 1) * operand.operand.strides[dim];
  }
  return bytes;
}

}  // namespace tk
