#pragma once

// What the meanings share that reduce their first argument.

#include "ops/meanings/expression.h"
#include "ops/meanings/sections.h"

namespace tk {

/// A walk over a call's first argument, in which some dims are reduced.
class RowWalk {
 public:
  RowWalk(Formula& f, DimMask reduced, bool keep_dims);

  /// By the options `dim` and `keepdim`. No dims, or an empty list of them, means all.
  explicit RowWalk(Formula& f);

  /// Makes `total`, as `dtype`, the result of that number, which has an element for each row.
  void give(int number, Value total, ScalarType dtype) const;

  /// Where in its row each term is, counted as if the row were contiguous.
  [[nodiscard]] Value place(ScalarType dtype) const;

  [[nodiscard]] DimMask reduced() const { return reduced_; }

 private:
  Formula& f_;
  DimMask reduced_;
  bool keep_dims_;
};

/// Whether the rows of `input`, which is laid over the walk, stay in registers between stages. Then
/// two plain reductions cost less than one whose tally has several parts.
bool has_short_rows(const Formula& f, const View& input, DimMask reduced);

/// Each row's greatest element, and the sum of exp(x - that). If `staged` they take two plain
/// reductions, and the sum is NaN where the greatest is infinite.
std::array<Expression, 2> peak_and_sum(Formula& f, const Expression& x, bool staged);

struct Moments {
  Expression mean;
  Expression squares;  ///< The sum of the squared distances from it.
};

/// Of each row of real or complex numbers.
Moments moments_of(Formula& f, const Expression& x);

/// The absolute value, which is real.
Expression magnitude(Formula& f, const Expression& x);

/// The vector norm of each row, from its magnitudes `x`.
Expression norm_of(Formula& f, const Expression& x, double order);

}  // namespace tk
