#include <algorithm>
#include <ranges>

#include "engine/access.h"
#include "engine/families/families.h"
#include "engine/families/tiling.h"

namespace tk {
namespace {

using Side = Contraction::Side;

// With more lanes along a side, a thread would have more terms to locate.
constexpr int kMaxLanes = 32;

// The spaces of a contraction, in the order of the kernel's dims.
enum : uint8_t { kColumnSpace, kRowSpace, kDepthSpace, kBatchSpace };
using Spaces = std::array<Space, 4>;

class Scheduler {
 public:
  Scheduler(const Contraction& contraction, const Tiling& tiling, const Limits& limits)
      : contraction_(contraction),
        program_(contraction.program),
        operands_(program_.operands()),
        tiling_(tiling),
        limits_(limits),
        spaces_{make_space(program_, contraction.own[Side::kColumns]),
                make_space(program_, contraction.own[Side::kRows]),
                make_space(program_, contraction.depth), make_space(program_, contraction.batch)} {}

  Schedule schedule() && {
    share_among_groups();
    variant_.family = "contraction";
    variant_.threads = limits_.threads;
    variant_.subgroup = limits_.subgroup;
    variant_.groups_per_unit = kGroupsPerUnit;
    variant_.shared_vectors = tiling_.shared_vectors();
    variant_.modes.resize(operands_.size());
    fit_outputs();
    fit_factor(Side::kRows, kRowSpace);
    fit_factor(Side::kColumns, kColumnSpace);
    define_tiling();
    schedule_.inner = spaces_[kColumnSpace];
    schedule_.outer = spaces_[kRowSpace];
    schedule_.further = {spaces_[kDepthSpace], spaces_[kBatchSpace]};
    variant_.inner_rank = rank(kColumnSpace);
    variant_.outer_rank = rank(kRowSpace);
    return std::move(schedule_);
  }

 private:
  // Each thread may then have 128 registers.
  static constexpr int kGroupsPerUnit = 2;

  [[nodiscard]] int rank(int space) const { return static_cast<int>(spaces_.at(space).size()); }

  [[nodiscard]] auto operands_in(uint32_t bits) const {
    return std::views::iota(size_t{0}, operands_.size()) |
           std::views::filter([bits](size_t index) { return (bits >> index & 1U) != 0; });
  }

  void share_among_groups() {
    const int64_t down = ceil_div(count_of(spaces_[kRowSpace]), tiling_.span[Side::kRows]);
    const int64_t across = ceil_div(count_of(spaces_[kColumnSpace]), tiling_.span[Side::kColumns]);
    const int64_t terms = count_of(spaces_[kDepthSpace]);
    Space& batch = spaces_[kBatchSpace];
    schedule_.pass("depth_count", terms);
    schedule_.pass("terms_per_split", round_up(ceil_div(terms, tiling_.splits), tiling_.depth));
    schedule_.pass_divisor("batches", count_of(batch));
    schedule_.pass_divisor("tiles", down * across);
    // Neighbouring groups then share a tile of the larger factor, while the cache has it.
    schedule_.pass_divisor("side_by_side", std::min(down, across));
    schedule_.pass("goes_down", down < across ? 1 : 0);
    schedule_.splits = tiling_.splits;
    if (tiling_.splits > 1) {
      if (count_of(batch) == 1) batch.clear();
      batch.push_back({.size = tiling_.splits});
      for (const Node* operand : operands_)
        batch.back().strides.push_back(operand->is_source() ? 0 : split_bytes(program_));
    }
    schedule_.groups = down * across * count_of(batch);
  }

  // How runs of `width` along one of the spaces lie in an operand. Nothing if they would cross a
  // gap.
  [[nodiscard]] std::optional<Mode> mode_along(int space, size_t index, int width) const {
    const Space& along = spaces_.at(space);
    if (along.front().size % width != 0 && !is_linear(along, index)) return std::nullopt;
    Space others;
    for (const Space& other : spaces_) {
      if (&other != &along) others.append(other);
    }
    return choose_mode(*operands_[index], index, along, others, width);
  }

  // The longest runs up to `width` that serve all of these operands, whose modes it sets.
  int fit_runs(uint32_t bits, int space, int width) {
    for (const size_t index : operands_in(bits)) {
      const Node& operand = *operands_[index];
      const bool is_table = operand.kind == Node::Kind::kPosition && operand.operand.reach > 0;
      width = is_table ? 1 : std::min(width, kVectorBytes / element_size(operand.dtype));
    }
    const auto fits = [&](size_t index) {
      const std::optional<Mode> mode = mode_along(space, index, width);
      if (mode) variant_.modes[index] = *mode;
      // Runs are for elements that lie side by side. Otherwise threads should.
      return mode &&
             (width == 1 || mode->access == Access::kVector || mode->access == Access::kUniform ||
              operands_[index]->kind == Node::Kind::kPosition ||
              (mode->access == Access::kShifted && operands_[index]->is_source()));
    };
    while (!std::ranges::all_of(operands_in(bits), fits)) width /= 2;
    return width;
  }

  void fit_outputs() {
    const uint32_t bits = ~(contraction_.operands[0] | contraction_.operands[1]);
    variant_.width = fit_runs(bits, kColumnSpace, kVectorBytes / 2);
    // Then every operand is linear, or runs would not have fitted.
    variant_.ragged = spaces_[kColumnSpace].front().size % variant_.width != 0;
  }

  // How far apart in memory a factor's neighbours are along a space. Where computed steps move it,
  // that is taken for a little more than side by side.
  [[nodiscard]] int64_t pace(Side side, int space) const {
    int64_t pace = kVectorBytes;
    const Node* largest = nullptr;
    for (const size_t index : operands_in(contraction_.operands[side])) {
      const Node& operand = *operands_[index];
      if (operand.operand.buffer == kNoMemory ||
          (largest != nullptr && program_.extent(operand) <= program_.extent(*largest)))
        continue;
      largest = &operand;
      const int64_t stride = spaces_.at(space).front().strides[index];
      pace = stride != 0 ? stride : kVectorBytes;
    }
    return pace;
  }

  void fit_factor(Side side, int own) {
    const auto merit = [&](int space) {
      return std::pair(-pace(side, space), spaces_.at(space).front().size);
    };
    const bool by_depth = merit(kDepthSpace) > merit(own);
    const uint32_t bits = contraction_.operands[side];
    const int width =
        fit_runs(bits, by_depth ? int{kDepthSpace} : own, kVectorBytes / tiling_.factor_size);
    for (const size_t index : operands_in(bits)) {
      variant_.modes[index].linear = is_linear(spaces_[kDepthSpace], index);
      variant_.modes[index].staged = true;
    }

    const int span = tiling_.span[side];
    const int runs = (by_depth ? tiling_.depth : span) / width;
    const int lines = by_depth ? span : tiling_.depth;
    // Matrices are loaded either way round, but shared memory is written in whole words.
    const bool kept_by_depth = tiling_.matrix && by_depth == (width > 1);
    const int least_lines = tiling_.matrix && width == 1 ? 2 : 1;
    const int lanes = std::min(runs, std::max(kMaxLanes, limits_.threads * least_lines / lines));
    const auto define = [&](std::string_view row_name, std::string_view column_name, auto value) {
      variant_.defines.push_back(
          {side == Side::kRows ? row_name : column_name, static_cast<int>(value)});
    };
    define("ROW_OPERANDS", "COLUMN_OPERANDS", bits);
    define("ROW_SIZE", "COLUMN_SIZE", element_size(contraction_.fetched_dtype(side)));
    define("ROW_SPAN", "COLUMN_SPAN", span);
    define("ROW_BY_DEPTH", "COLUMN_BY_DEPTH", by_depth);
    define("ROW_WIDTH", "COLUMN_WIDTH", width);
    define("ROW_LANES", "COLUMN_LANES", lanes);
    define("ROW_RUNS", "COLUMN_RUNS", runs / lanes);
    define("ROW_LINES", "COLUMN_LINES", std::max(lines * lanes / limits_.threads, least_lines));
    define("ROW_KEPT_BY_DEPTH", "COLUMN_KEPT_BY_DEPTH", kept_by_depth);
    define("ROW_PITCH", "COLUMN_PITCH", tiling_.pitch(kept_by_depth ? tiling_.depth : span));
    define("ROW_VECTORS", "COLUMN_VECTORS", tiling_.side_vectors(side));
  }

  void define_tiling() {
    variant_.defines.append({{"DEPTH", tiling_.depth},
                             {"DEPTH_RANK", rank(kDepthSpace)},
                             {"BATCH_RANK", rank(kBatchSpace)},
                             {"BUFFERS", tiling_.buffers},
                             {"BLOCK_ROWS", tiling_.block[Side::kRows]},
                             {"BLOCK_COLUMNS", tiling_.block[Side::kColumns]},
                             {"FACTOR_SIZE", tiling_.factor_size},
                             {"SUM_WORDS", tiling_.sum_words},
                             {"IS_PRODUCT", contraction_.is_product ? 1 : 0},
                             {"UNROLLS_DEPTH", limits_.unrolls && !program_.costly() ? 1 : 0}});
    if (!tiling_.matrix) return variant_.defines.push_back({"MATRIX_DEPTH", 0});
    variant_.defines.append(
        {{"MATRIX_ROWS", tiling_.matrix->rows},
         {"MATRIX_COLUMNS", tiling_.matrix->columns},
         {"MATRIX_DEPTH", tiling_.matrix->depth},
         {"MATRIX_COMPONENT", static_cast<int>(contraction_.fetched_dtype(Side::kRows))},
         {"BFLOAT16", static_cast<int>(at::kBFloat16)},
         {"FLOAT32", static_cast<int>(at::kFloat)}});
  }

  const Contraction& contraction_;
  const Program& program_;
  c10::SmallVector<const Node*, 8> operands_;
  const Tiling& tiling_;
  const Limits& limits_;
  Spaces spaces_;
  Schedule schedule_;
  Variant& variant_ = schedule_.variant;
};

}  // namespace

Schedule schedule_contraction(const Contraction& contraction, const Tiling& tiling,
                              const Limits& limits) {
  return Scheduler(contraction, tiling, limits).schedule();
}

}  // namespace tk
