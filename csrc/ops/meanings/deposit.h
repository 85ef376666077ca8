#pragma once

// How a scatter's values reach their places, with the same bits on every run. Where places may
// repeat, the entries are sorted by place. Those of one place are then neighbours, in their old
// order, and one thread stores what comes of them.

#include "ops/meanings/places.h"

namespace tk {

/// What is scattered, and what becomes of values that share a place.
struct Deposit {
  /// Broadcast over the walk. Without it, the value is the number in argument `number`.
  std::optional<View> values;
  int number = -1;
  /// Without one, the last value wins.
  std::optional<Reducer> reducer;
  bool includes_table = true;  ///< Whether what is in a place already is the first of its terms.
  bool averages = false;
  std::optional<int> factor;  ///< An argument by which each value is multiplied.
  bool is_distinct = false;   ///< Whether it is known that no place repeats.
};

/// Adds the programs that update `places.table`.
void scatter_into(Formula& f, Places places, const Deposit& deposit);

}  // namespace tk
