#include "ops/meanings/terms.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tk {

Terms combinations(const Factors& factors, std::string_view function) {
  Terms all = factors.front();
  for (const Terms& next : factors | std::views::drop(1)) {
    for (const Expression& earlier : std::exchange(all, {})) {
      for (const Expression& own : next) all.push_back(earlier.apply(function, own));
    }
  }
  return all;
}

Terms steps_to_all(Factors indices, c10::IntArrayRef strides, ScalarType dtype) {
  for (auto&& [terms, stride] : std::views::zip(indices, strides)) {
    const Expression step = terms.front().to(dtype).like(stride);
    for (Expression& index : terms) index = step * index;
  }
  return combinations(indices, "add");
}

Terms load_all(Formula& f, const View& table, const Factors& indices) {
  const int64_t first = table.dim() - std::ssize(indices);
  View start = table;
  std::ranges::fill(std::span(start.sizes).subspan(first), 1);
  Terms terms = steps_to_all(indices, c10::IntArrayRef(table.strides).slice(first),
                             Formula::step_dtype(table));
  for (Expression& term : terms)
    term = Expression(f, f.load(table, start, term)).to(wide(table.dtype));
  return terms;
}

}  // namespace tk
