#pragma once

// What the meanings share that go along one dim in order.

#include <c10/core/WrapDimMinimal.h>

#include "ops/meanings/elementwise.h"

namespace tk {

/// A 0-dim view has one line, of one element.
inline View at_least_1d(const View& view) {
  return view.dim() > 0 ? view : view.as_strided({1}, {1});
}

inline void refuse_unless_computable(const Formula& f, ScalarType dtype) {
  if (!is_computable(dtype)) f.refuse(c10::str("tkops has no kernel for '", dtype, "'"));
}

/// Raises for a dtype that only the CPU can sort or search, or that it refuses.
inline void refuse_unless_real(const Formula& f, ScalarType dtype) {
  refuse_complex(f, dtype);
  refuse_unless_computable(f, dtype);
}

/// An Int or a Long, whichever can count so far.
inline ScalarType counting_dtype(int64_t count) {
  return count <= INT32_MAX ? at::kInt : at::kLong;
}

/// The option `dim`, among those of at_least_1d() of the first argument.
inline int64_t line_dim(const Formula& f) {
  return c10::maybe_wrap_dim(f.option<int64_t>("dim", -1), f.tensor(0).dim());
}

/// All the elements in one line. If need be, it begins a program that copies them.
View flattened(Formula& f, const View& view);

/// The element at `place` of each line of `table` along `dim`. Nothing checks that it is there.
Value load_along(Formula& f, const View& table, int64_t dim, Value place);

/// Likewise, where `condition` holds.
void store_along(Formula& f, const View& table, int64_t dim, Value place, Value value,
                 Value condition);

/// Begins a program that sorts the lines of `view`, and returns Formula::sort() of them.
Value sorted_places(Formula& f, const View& view, int64_t dim, bool descending, int64_t kept);

}  // namespace tk
