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
  const bool computes_doubles = node.kind == Node::Kind::kApply && node.dtype == ScalarType::Double;
  return kNodeWork * (node.costly ? kCostlyFactor : 1) * (computes_doubles ? kDoubleFactor : 1);
}

}  // namespace

int64_t work_of(const Program& program) {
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
