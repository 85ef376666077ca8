#pragma once

#include "engine/contraction.h"

namespace tk {

/// How groups share a contraction, and workers a group's tile.
struct Tiling {
  std::array<int, 2> span{};   ///< The tile's rows and columns.
  std::array<int, 2> block{};  ///< A worker's.
  int depth = 0;               ///< Terms in a turn.
  int buffers = 0;
  int factor_size = 0;  ///< In shared memory.
  int sum_words = 0;
  std::optional<MatrixShape> matrix;
  int64_t splits = 1;

  /// The vectors from one line of shared memory to the next. One more than they need keeps
  /// neighbouring lines out of the same banks.
  [[nodiscard]] int pitch(int elements) const {
    return (elements * factor_size / kVectorBytes) + 1;
  }
  /// Of one side's factor, whichever way its lines run.
  [[nodiscard]] int side_vectors(int side) const {
    const int along_side = depth * pitch(span.at(side));
    return matrix ? std::max(along_side, span.at(side) * pitch(depth)) : along_side;
  }
  [[nodiscard]] int shared_vectors() const;
};

Tiling choose_tiling(const Contraction& contraction, const Limits& limits);

}  // namespace tk
