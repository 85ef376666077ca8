#include "engine/access.h"

#include <algorithm>
#include <bit>

namespace tk {
namespace {

// Spaces are padded to these ranks so that few kernels serve all shapes. A padded dim costs a
// division, which matters only where every element is located on its own.
int rank_class(const Space& space, bool per_element) {
  constexpr size_t kLargestClass = 8;
  const bool exact = space.size() > kLargestClass || (per_element && space.size() == 3);
  return static_cast<int>(exact ? space.size() : std::bit_ceil(space.size()));
}

}  // namespace

int natural_width(std::span<const Node* const> operands) {
  int widest = 1;
  int narrowest = kVectorBytes;
  for (const Node* operand : operands) {
    widest = std::max(widest, element_size(operand->dtype));
    narrowest = std::min(narrowest, element_size(operand->dtype));
  }
  // Two vectors of the widest are cheaper than less than a word of the narrowest.
  const int width = kVectorBytes / widest;
  return width * narrowest < 4 ? 2 * width : width;
}

Mode choose_mode(const Node& operand, size_t index, const Space& inner, const Space& outer,
                 int width) {
  const int size = element_size(operand.dtype);
  const int bytes = size * width;
  const int64_t stride = inner.front().strides[index];
  const bool linear = is_linear(inner, index);
  const auto mode = [&](Access access) { return Mode{.access = access, .linear = linear}; };

  if (width == 1) return mode(Access::kVector);
  if (!linear && inner.front().size < width) return mode(Access::kScattered);
  if (stride == 0) return mode(Access::kUniform);
  if (stride != size) return mode(Access::kStrided);

  int64_t starts = operand.operand.misalignment + operand.operand.offset;
  for (const Dim& dim : outer) starts |= dim.strides[index];
  if (!linear) {
    for (const Dim& dim : std::span(inner).subspan(1)) starts |= dim.strides[index];
  }
  const bool whole_runs = linear || inner.front().size % width == 0;
  if (whole_runs && starts % std::min(bytes, kVectorBytes) == 0) return mode(Access::kVector);
  return mode(size <= 4 && bytes >= 4 && bytes <= kVectorBytes ? Access::kShifted
                                                               : Access::kStrided);
}

bool pad_rows(Schedule& schedule, int width) {
  Dim& row = schedule.inner.front();
  if (schedule.inner.size() == 1 || row.size % width == 0 || row.size < width) return false;
  schedule.variant.padded = true;
  schedule.row_length = std::exchange(row.size, round_up(row.size, width));
  return true;
}

int roomy_groups_per_unit(const Program& program, const Variant& variant) {
  int registers = variant.family == Family::kColumns ? variant.width : 0;  // for its sums
  const auto operands = program.operands();
  for (size_t index = 0; index < operands.size() && operands[index]->kind == Node::Kind::kInput;
       ++index) {
    const int loads = variant.modes[index].access == Access::kShifted ? 2 : 1;
    registers += std::max(element_size(operands[index]->dtype) * variant.width / 4, 1) *
                 variant.runs * loads;
  }
  // Four groups leave a thread 64 registers, and three 80. About half of them can go on data.
  return program.costly() || registers > 44 ? 2 : registers > 32 ? 3 : 4;
}

void fit_variant(Schedule& schedule, const Program& program, const Limits& limits, int width) {
  Variant& variant = schedule.variant;
  const bool by_rows = variant.family == Family::kRows || variant.family == Family::kShortRows;
  variant.threads = limits.threads;
  variant.subgroup = limits.subgroup;
  variant.width = width;
  variant.ragged = schedule.inner.front().size % width != 0;
  variant.modes.clear();
  bool per_element = width == 1;
  for (const Node* operand : program.operands()) {
    Mode mode = choose_mode(*operand, variant.modes.size(), schedule.inner, schedule.outer, width);
    if (by_rows && operand->kind == Node::Kind::kOutput && program.per_row(*operand)) {
      mode = {.per_row = true};
    }
    // Whatever is not stored in vectors is stored in one way.
    if (operand->kind == Node::Kind::kOutput && mode.access != Access::kVector)
      mode.access = Access::kStrided;
    per_element |= mode.access == Access::kScattered;
    variant.modes.push_back(mode);
  }
  variant.inner_rank = rank_class(schedule.inner, per_element);
  variant.outer_rank = rank_class(schedule.outer, /*per_element=*/false);
}

void fit_variant_to_outputs(Schedule& schedule, const Program& program, const Limits& limits,
                            int width) {
  const size_t inputs = program.find(Node::Kind::kInput).size();
  const auto in_vectors = [](const Mode& mode) { return mode.access == Access::kVector; };
  const auto fits = [&](Schedule& tried) {
    fit_variant(tried, program, limits, width);
    return std::ranges::all_of(std::span(tried.variant.modes).subspan(inputs), in_vectors);
  };
  for (; !fits(schedule); width /= 2) {
    if (Schedule padded = schedule; pad_rows(padded, width) && fits(padded)) {
      schedule = std::move(padded);
      return;
    }
  }
}

}  // namespace tk
