#pragma once

#include <span>

#include "engine/program.h"

namespace tk {

/// Whether it is a scan with a second argument, which is not 0 where the scan starts afresh.
inline bool restarts(const Node& node) {
  return node.kind == Node::Kind::kScan && node.arguments.size() > 1;
}

/// A stage is one walk over a program's rows. It forms all the reductions that need only the totals
/// of earlier stages, side by side in one tally.
struct Stages {
  explicit Stages(std::span<const Node> nodes);

  [[nodiscard]] int count() const { return static_cast<int>(words.size()); }

  [[nodiscard]] bool is_settled(size_t node) const { return uniform[node] && ready[node] > 0; }

  /// The size of the largest tally. Even a program with no stage has room for one word.
  [[nodiscard]] int tally_words() const;
  [[nodiscard]] int tally_bytes() const { return 4 * tally_words(); }

  /// For each node, how many stages must be over before it has a value.
  c10::SmallVector<int, 32> ready;
  /// For each node, whether it follows from totals and constants alone. Those that need a total are
  /// *settled*: worked out once for a row, and not for each element.
  c10::SmallVector<bool, 32> uniform;
  /// For each kReduce, where its parts start in the tally of stage `ready - 1`.
  c10::SmallVector<int, 32> first_word;
  /// For each stage, the size of its tally.
  c10::SmallVector<int, 4> words;
};

}  // namespace tk
