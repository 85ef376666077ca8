#pragma once

// An output of pooling goes through its window, and an input's gradient through its readers. Where
// those terms are few, they are all spelled out in one elementwise program. Otherwise they are the
// dims of a reduction, and a list of Terms has one that stands for them all.

#include "ops/meanings/extremes.h"
#include "ops/meanings/pool_windows.h"

namespace tk {

using Terms = c10::SmallVector<Expression, 9>;
/// Terms for each pooled dim.
using Factors = c10::SmallVector<Terms, 3>;

/// `function` of every combination of one term for each dim, with the last dim fastest.
Terms combinations(const Factors& factors, std::string_view function);

/// Whether no window is cut.
bool are_whole(const PooledDims& dims);

class PoolWalk {
 public:
  /// Begins a walk over `result`, in which each element has `count` terms along each dim.
  PoolWalk(Formula& f, const View& result, const PooledDims& dims, int64_t PooledDim::* count);

  /// The element's index along a pooled dim.
  [[nodiscard]] Expression own(size_t dim) const;
  /// Its terms' indices along that dim.
  [[nodiscard]] Terms counted_from(const Expression& first, size_t dim, int64_t step) const;
  /// Where indices lie in the input's plane, as aten counts them.
  [[nodiscard]] Terms places(const Factors& indices) const;
  /// The elements at indices that are in range, widened.
  [[nodiscard]] Terms load(const View& table, const Factors& indices) const;
  /// As load(), for the taps of windows. Whole ones are a view of the input.
  [[nodiscard]] Terms read_taps(const View& input, const Factors& indices) const;

  [[nodiscard]] Expression sum(const Terms& terms) const;
  /// As aten's kernels find it: the first of equal numbers, but the last NaN.
  [[nodiscard]] Extreme greatest(const Terms& terms, const Terms& places) const;

 private:
  [[nodiscard]] bool is_unrolled() const;
  [[nodiscard]] int64_t term_count() const;
  [[nodiscard]] Expression along(size_t walked, size_t pooled) const;

  Formula& f_;
  const PooledDims& dims_;
  DimVector counts_;
  DimVector sizes_;
};

}  // namespace tk
