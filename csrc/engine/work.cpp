#include "engine/work.h"

#include <c10/util/safe_numerics.h>

#include <algorithm>
#include <limits>

#include "engine/stages.h"

namespace tk {
namespace {

// A load, a store, or a function between an add and an exp.
constexpr int64_t kNodeWork = 16;

// pow and floor division take hundreds of instructions.
constexpr int64_t kCostlyFactor = 16;

// Integrated GPUs compute with doubles at a sixteenth of their rate for floats.
constexpr int64_t kDoubleFactor = 16;

// Cutting between rows needs no partial totals. With fewer rows than this, the pieces would read
// narrow strips or leave the device idle, and partial totals take little room.
constexpr int64_t kManyRows = 256;

int64_t node_work(const Node& node) {
  if (node.kind == Node::Kind::kConstant || node.kind == Node::Kind::kPart) return 0;
  const bool computes_doubles =
      node.kind == Node::Kind::kApply && c10::toRealValueType(node.dtype) == ScalarType::Double;
  return kNodeWork * (node.costly ? kCostlyFactor : 1) * (computes_doubles ? kDoubleFactor : 1);
}

// Of the work for one term, a contraction does only what joins its factors, in registers. It loads
// a factor once for as many terms as a tile is wide.
constexpr int64_t kTermsPerLoad = 128;

int64_t contraction_work(const Program& program) {
  const Stages stages(program.nodes);
  std::vector<bool> joins(program.nodes.size());
  double per_term = 0;
  for (size_t index = 0; index < joins.size(); ++index) {
    const Node& node = program.nodes[index];
    joins[index] = node.kind == Node::Kind::kFactor ||
                   std::ranges::any_of(node.arguments, [&](int other) { return joins[other]; });
    const int64_t shared_by = stages.ready[index] > 0 ? program.reduced_numel()
                              : joins[index]          ? kNodeWork
                                                      : kTermsPerLoad;
    if (node.kind != Node::Kind::kFactor)
      per_term += static_cast<double>(node_work(node)) / static_cast<double>(shared_by);
  }
  return static_cast<int64_t>(std::min(per_term * static_cast<double>(program.numel()), 0x1p62));
}

}  // namespace

int64_t work_of(const Program& program) {
  if (program.has(Node::Kind::kFactor)) return contraction_work(program);
  int64_t per_walk = 0;
  for (const Node& node : program.nodes) per_walk += node_work(node);
  const int64_t walks = std::max(Stages(program.nodes).count(), 1);
  int64_t work = 0;
  return c10::mul_overflows(program.numel(), per_walk * walks, &work)
             ? std::numeric_limits<int64_t>::max()
             : work;
}

std::optional<size_t> overworked_dim(const Program& program, const DimOrder& order,
                                     const Limits& limits) {
  if (order.empty() || work_of(program) <= limits.max_work) return std::nullopt;
  // The slowest dim, so that each piece lies together in memory.
  const int64_t terms = program.reduced_numel();
  if (terms == 1) return order.back();
  return select(program, order, /*reduced=*/program.numel() / terms < kManyRows).back();
}

}  // namespace tk
