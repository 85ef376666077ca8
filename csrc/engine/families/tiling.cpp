// Large tiles do the most arithmetic for each load. Small ones, and splits of the depth, keep a
// device busy with a small result. An estimate of the time decides.

#include "engine/families/tiling.h"

#include <algorithm>
#include <cmath>

#include "engine/families/families.h"

namespace tk {
namespace {

using Span = std::array<int, 2>;

constexpr auto kSpans = std::to_array<Span>({
    // clang-format off
    {128, 128}, {128, 64}, {64, 128}, {64, 64}, {32, 128}, {128, 32}, {16, 256},
    {32, 64}, {64, 32}, {32, 32},  // for elements of two words, and for matrices
    // clang-format on
});

// The registers that a thread's sums may take.
constexpr int kMaxSumWords = 64;

// A turn takes this many bytes of each line of a factor: two sectors, if they lie along the depth.
constexpr int kTurnBytes = 64;

// The terms that a thread may add up, for each of Limits::max_turns.
constexpr int64_t kTermsPerTurn = 256;

// Times are in the multiply-adds that a compute unit could do meanwhile. They are rough, and
// have not been fitted to a GPU's timings.
struct Costs {
  double term;       // for each sum
  double fetch;      // of an element of a factor
  double gather;     // the same, at a computed address
  double finish;     // of a sum
  double handover;   // of a split's sum, to the launch that merges them
  double launch;     // that launch itself
  double residents;  // with fewer groups than this, a compute unit waits for memory
};
constexpr Costs kByThreads{1, 16, 40, 40, 60, 600'000, 1.4};
constexpr Costs kByMatrices{0.1, 6, 30, 40, 60, 600'000, 1.6};

std::optional<MatrixShape> matrix_for(const Contraction& contraction, const Limits& limits) {
  const ScalarType dtype = contraction.fetched_dtype(Contraction::kRows);
  if (!contraction.is_product || dtype != contraction.fetched_dtype(Contraction::kColumns) ||
      contraction.factor(Contraction::kRows).dtype != at::kFloat ||
      contraction.factor(Contraction::kColumns).dtype != at::kFloat)
    return std::nullopt;
  if (dtype == at::kHalf) return limits.float16_matrix;
  return dtype == at::kBFloat16 ? limits.bfloat16_matrix : std::nullopt;
}

// Halves the block's longer side for each doubling of the workers. False if it gets below `unit`.
bool share_among(Span& block, int workers, const Span& unit) {
  for (; workers > 1; workers /= 2) {
    const bool rows = block[0] > unit[0] && (block[0] > block[1] || block[1] <= unit[1]);
    block.at(rows ? 0 : 1) /= 2;
  }
  return block[0] >= unit[0] && block[1] >= unit[1];
}

// Completes `tiling` for one span, if the device can run that.
std::optional<Tiling> with_span(Tiling tiling, const Span& span, const Limits& limits) {
  if (span[0] * span[1] * tiling.sum_words > kMaxSumWords * limits.threads ||
      span[1] > limits.threads)
    return std::nullopt;
  const int square = 4 / tiling.sum_words;
  tiling.span = tiling.block = span;
  if (!(tiling.matrix ? share_among(tiling.block, limits.threads / limits.subgroup,
                                    {tiling.matrix->rows, tiling.matrix->columns})
                      : share_among(tiling.block, limits.threads, {square, square})))
    return std::nullopt;
  for (const int buffers : {2, 1}) {
    tiling.buffers = buffers;
    if (tiling.shared_vectors() * kVectorBytes <= limits.shared_bytes) return tiling;
  }
  return std::nullopt;
}

bool gathers(const Contraction& contraction, int side) {
  const auto operands = contraction.program.operands();
  for (size_t index = 0; index < operands.size(); ++index) {
    if ((contraction.operands.at(side) >> index & 1U) != 0 &&
        operands[index]->kind == Node::Kind::kPosition)
      return true;
  }
  return false;
}

double time_of(const Tiling& tiling, const Contraction& contraction, const Limits& limits) {
  const Costs& costs = tiling.matrix ? kByMatrices : kByThreads;
  const double area = tiling.span[0] * tiling.span[1];
  int64_t groups = contraction.count(contraction.batch) * tiling.splits;
  double per_term = area * costs.term;
  for (const int side : {0, 1}) {
    groups *= ceil_div(contraction.count(contraction.own.at(side)), tiling.span.at(side));
    per_term += tiling.span.at(side) * (gathers(contraction, side) ? costs.gather : costs.fetch);
  }
  const auto terms = static_cast<double>(
      round_up(ceil_div(contraction.count(contraction.depth), tiling.splits), tiling.depth));
  const double waves =
      std::max(static_cast<double>(ceil_div(groups, limits.compute_units)), costs.residents);
  const double time = waves * ((terms * per_term) + (area * costs.finish));
  if (tiling.splits == 1) return time;
  const auto handed =
      static_cast<double>(contraction.count(contraction.result_order()) * tiling.splits);
  return time + costs.launch + (handed * costs.handover / limits.compute_units);
}

}  // namespace

int Tiling::shared_vectors() const {
  const int slice_rows = span[0] / block[0] * (matrix ? matrix->rows : 1);
  const int slice = slice_rows * ((span[1] * sum_words / 4) + 1);
  return std::max(buffers * (side_vectors(0) + side_vectors(1)), slice);
}

int64_t least_splits(const Contraction& contraction, const Limits& limits) {
  return ceil_div(contraction.count(contraction.depth), kTermsPerTurn * limits.max_turns);
}

Tiling choose_tiling(const Contraction& contraction, const Limits& limits) {
  const Program& program = contraction.program;
  Tiling common{.sum_words = words_in(program.nodes[program.find(Node::Kind::kReduce)[0]].dtype),
                .matrix = matrix_for(contraction, limits)};
  for (const auto side : {Contraction::kRows, Contraction::kColumns}) {
    common.sum_words = std::max({common.sum_words, words_in(contraction.factor(side).dtype),
                                 words_in(contraction.fetched_dtype(side))});
  }
  common.factor_size = common.matrix ? 2 : 4 * common.sum_words;
  common.depth =
      std::max(kTurnBytes / common.factor_size, common.matrix ? common.matrix->depth : 0);

  const int64_t turns = ceil_div(contraction.count(contraction.depth), common.depth);
  const int64_t least = least_splits(contraction, limits);
  const int64_t room =
      limits.max_offset / int64_t{sizeof(double)} / contraction.count(contraction.result_order());
  const int64_t most = std::max(least, std::min(turns, room));
  Tiling best;
  double best_time = INFINITY;
  for (const Span& span : kSpans) {
    std::optional<Tiling> tiling = with_span(common, span, limits);
    for (int64_t splits = least; tiling && splits <= most; splits += ceil_div(splits, 8)) {
      tiling->splits = ceil_div(turns, ceil_div(turns, splits));
      const double time = time_of(*tiling, contraction, limits);
      if (time < best_time) std::tie(best, best_time) = std::pair(*tiling, time);
    }
  }
  TORCH_INTERNAL_ASSERT(best.buffers > 0, "no tile fits the device");
  return best;
}

}  // namespace tk
