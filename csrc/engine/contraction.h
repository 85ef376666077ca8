#pragma once

#include <array>

#include "engine/schedule.h"

namespace tk {

/// A program with one sum, whose term joins two factors. One is the same in every column of the
/// result, and the other in every row.
struct Contraction {
  enum Side : uint8_t { kRows, kColumns };

  /// Gives nothing unless the program is one, and large enough to fill a good part of a tile. Its
  /// outputs must have one element for each sum.
  static std::optional<Contraction> of(const Program& program);

  /// With a kFactor for each side. No source serves both, or one of them and what follows the sum.
  Program program;
  /// The dims that only that side's factor has. The columns have the output's fastest.
  std::array<DimOrder, 2> own;
  DimOrder depth;
  DimOrder batch;
  /// For each side, a bit for each of its operands.
  std::array<uint32_t, 2> operands{};
  bool is_product = false;

  [[nodiscard]] const Node& factor(Side side) const;
  /// What a factor is before it is widened.
  [[nodiscard]] ScalarType fetched_dtype(Side side) const {
    return program.nodes[factor(side).arguments.front()].dtype;
  }
  [[nodiscard]] int64_t count(const DimOrder& dims) const;
  /// The dims of the result, fastest first.
  [[nodiscard]] DimOrder result_order() const;
  /// As tk::dim_to_cut().
  [[nodiscard]] std::optional<size_t> dim_to_cut(const Limits& limits) const;
};

}  // namespace tk
