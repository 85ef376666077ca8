#include "engine/access.h"

#include <algorithm>
#include <bit>
#include <cstdlib>  // TUNE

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

int tune(const char* name, int fallback) {
  const char* v = std::getenv(name);
  return v ? std::atoi(v) : fallback;
}  // TUNE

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
  do {
    fit_variant(schedule, program, limits, width);
    width /= 2;
  } while (!std::ranges::all_of(std::span(schedule.variant.modes).subspan(inputs), in_vectors));
}

}  // namespace tk
