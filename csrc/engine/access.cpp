#include "engine/access.h"

#include <algorithm>
#include <bit>

namespace tk {
namespace {

// A warp's load is served in sectors. If its threads lie further apart than one, they fetch little
// that is wanted, and queue for the same banks of the cache.
constexpr int64_t kSectorBytes = 32;

// Spaces are padded to these ranks so that few kernels serve all shapes. A padded dim costs a
// division, which matters only where every element is located on its own.
int rank_class(const Space& space, bool per_element) {
  constexpr size_t kLargestClass = 8;
  const bool exact = space.size() > kLargestClass || (per_element && space.size() == 3);
  return static_cast<int>(exact ? space.size() : std::bit_ceil(space.size()));
}

// In elements: where the operand starts, then each step that leads from one row to another.
DimVector row_starts(const Node& operand, size_t index, const Space& inner, const Space& outer) {
  DimVector starts{operand.operand.misalignment + operand.operand.offset};
  for (const Dim& dim : outer) starts.push_back(dim.strides[index]);
  for (const Dim& dim : std::span(inner).subspan(1)) starts.push_back(dim.strides[index]);
  if (operand.operand.buffer == kNoMemory) return starts;  // an index has no bytes
  for (int64_t& start : starts) start /= element_size(operand.dtype);
  return starts;
}

bool all_multiples(c10::IntArrayRef values, int64_t factor) {
  return std::ranges::all_of(values, [&](int64_t value) { return value % factor == 0; });
}

// Whether a position is an index whose runs each count up from a multiple of the width.
bool counts_runs(const Node& operand, size_t index, const Space& inner, const Space& outer,
                 int width) {
  const bool linear = is_linear(inner, index);
  return width > 1 && operand.operand.buffer == kNoMemory && inner.front().strides[index] == 1 &&
         (linear || inner.front().size % width == 0) &&
         all_multiples(row_starts(operand, index, linear ? Space{inner.front()} : inner, outer),
                       width);
}

}  // namespace

int natural_width(const Program& program, std::span<const Node* const> operands) {
  if (program.computes_addresses()) return 1;
  int widest = 0;
  int narrowest = kVectorBytes;
  for (const Node* operand : operands) {
    if (operand->kind == Node::Kind::kPosition) continue;
    widest = std::max(widest, element_size(operand->dtype));
    narrowest = std::min(narrowest, element_size(operand->dtype));
  }
  if (widest == 0) return 1;
  // Two vectors of the widest are cheaper than less than a word of the narrowest.
  const int width = kVectorBytes / widest;
  return width * narrowest < 4 ? 2 * width : width;
}

int coalescing_width(const Program& program, const Space& inner, int width) {
  const auto operands = program.operands();
  for (size_t index = 0; index < operands.size(); ++index) {
    const int64_t stride = inner.front().strides[index];
    if (!program.is_streamed(*operands[index]) || stride >= kLineBytes) continue;
    // A short row leaves a gap inside the run.
    const bool gaps = !is_linear(inner, index) && stride != 0;
    while (width > 1 && (stride * width > kSectorBytes || (gaps && inner.front().size < width)))
      width /= 2;
  }
  return width;
}

Mode choose_mode(const Node& operand, size_t index, const Space& inner, const Space& outer,
                 int width, const std::optional<Lead>& lead) {
  const int size = element_size(operand.dtype);
  const int bytes = size * width;
  const int64_t stride = inner.front().strides[index];
  const bool linear = is_linear(inner, index);
  const auto mode = [&](Access access) { return Mode{.access = access, .linear = linear}; };

  if (!linear && inner.front().size < width) return mode(Access::kScattered);
  if (operand.kind == Node::Kind::kPosition)
    return mode(!lead && counts_runs(operand, index, inner, outer, width) ? Access::kVector
                                                                          : Access::kStrided);
  if (width == 1) return mode(Access::kVector);
  if (stride == 0) return mode(Access::kUniform);
  if (stride != size) return mode(Access::kStrided);

  // Runs pass over the ends of a linear operand's rows, unless they are padded.
  DimVector starts =
      row_starts(operand, index, linear && !lead ? Space{inner.front()} : inner, outer);
  if (lead) {
    const DimVector skews = row_starts(*lead->operand, lead->index, inner, outer);
    std::ranges::transform(starts, skews, starts.begin(), std::minus{});
  }
  const bool whole_runs = linear || inner.front().size % width == 0;
  if (whole_runs && all_multiples(starts, std::min(width, kVectorBytes / size)) &&
      (!lead || bytes <= kVectorBytes)) {
    return mode(Access::kVector);
  }
  return mode(size <= 4 && bytes >= 4 && bytes <= kVectorBytes ? Access::kShifted
                                                               : Access::kStrided);
}

void align_rows(Schedule& schedule, const Program& program, std::optional<size_t> lead, int width) {
  Dim& row = schedule.inner.front();
  bool skews = false;
  if (lead) {
    const Node& operand = *program.operands()[*lead];
    const int size = element_size(operand.dtype);
    if (row.strides[*lead] != size || size * width > kVectorBytes) lead.reset();
    skews =
        lead && !all_multiples(row_starts(operand, *lead, schedule.inner, schedule.outer), width);
  }
  if (!skews && row.size % width == 0) return;
  schedule.variant.padded = true;
  schedule.variant.lead = lead;  // a skew of 0 needs no kernel of its own
  schedule.row_length =
      std::exchange(row.size, round_up(row.size + (skews ? width - 1 : 0), width));
}

int roomy_groups_per_unit(const Program& program, const Variant& variant, int held) {
  // Four groups leave a thread 64 registers, and three 80. About half of them can go on data.
  constexpr int kDataWithFourGroups = 32;
  constexpr int kDataWithThreeGroups = 44;
  int registers = held;
  const auto operands = program.operands();
  for (size_t index = 0; index < operands.size(); ++index) {
    if (operands[index]->kind != Node::Kind::kInput) continue;
    const int loads = variant.modes[index].access == Access::kShifted ? 2 : 1;
    registers += std::max(element_size(operands[index]->dtype) * variant.width / 4, 1) *
                 variant.runs * loads;
  }
  if (program.costly() || registers > kDataWithThreeGroups) return 2;
  return registers > kDataWithFourGroups ? 3 : 4;
}

void fit_variant(Schedule& schedule, const Program& program, const Limits& limits, int width) {
  Variant& variant = schedule.variant;
  variant.threads = limits.threads;
  variant.subgroup = limits.subgroup;
  variant.width = width;
  variant.ragged = schedule.inner.front().size % width != 0;
  variant.modes.clear();
  bool per_element = width == 1;
  const auto operands = program.operands();
  const auto lead =
      variant.lead ? std::optional(Lead{operands[*variant.lead], *variant.lead}) : std::nullopt;
  for (const Node* operand : operands) {
    Mode mode =
        choose_mode(*operand, variant.modes.size(), schedule.inner, schedule.outer, width, lead);
    if (operand->kind == Node::Kind::kOutput) {
      mode.per_row = program.reduced_numel() > 1 && program.per_row(*operand);
      // Whatever is not stored in vectors is stored in one way.
      if (mode.access != Access::kVector) mode.access = Access::kStrided;
    }
    per_element |= mode.access == Access::kScattered;
    variant.modes.push_back(mode);
  }
  variant.inner_rank = rank_class(schedule.inner, per_element);
  variant.outer_rank = rank_class(schedule.outer, /*per_element=*/false);
}

void forget_layout(Variant& variant, int inner_rank) {
  for (Mode& mode : variant.modes) mode.linear = false;
  variant.inner_rank = std::max(variant.inner_rank, inner_rank);
}

void fit_variant_to_outputs(Schedule& schedule, const Program& program, const Limits& limits,
                            int width, RowEnds ends) {
  const auto operands = program.operands();
  const size_t sources = operands.size() - program.find(Node::Kind::kOutput).size();
  const auto in_vectors = [](Mode mode) { return mode.per_row || mode.access == Access::kVector; };
  const auto fits = [&](Schedule tried) {
    fit_variant(tried, program, limits, width);
    if (!std::ranges::all_of(std::span(tried.variant.modes).subspan(sources), in_vectors))
      return false;
    schedule = std::move(tried);
    return true;
  };
  size_t lead = program.largest_input();
  for (size_t output = sources; output < operands.size(); ++output) {
    if (program.reduced_numel() == 1 || !program.per_row(*operands[output])) lead = output;
  }
  for (;; width /= 2) {
    if (ends != RowEnds::kPadded && fits(schedule)) return;
    if (ends == RowEnds::kRagged ||
        (schedule.inner.front().size < width && schedule.inner.size() > 1))
      continue;
    Schedule aligned = schedule;
    align_rows(aligned, program, lead, width);
    if (fits(std::move(aligned))) return;
  }
}

}  // namespace tk
