#pragma once

// An output of pooling goes through its window, and an input's gradient through its readers. Where
// those terms are few, they are all spelled out in one elementwise program. Otherwise they are the
// dims of a reduction, and a list of Terms has one that stands for them all.

#include "ops/meanings/extremes.h"
#include "ops/meanings/pool_windows.h"
#include "ops/meanings/terms.h"

namespace tk {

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
  /// Of an input: distinct outputs, all in range, among which are those that read it.
  [[nodiscard]] Factors readers() const;
  /// As load_all(), for the taps of windows. Whole ones are a view of the input.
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
