#include "ops/meanings/lines.h"

#include <c10/util/strides.h>

namespace tk {
namespace {

// Sorts are cut only between lines, and a line's keys must lie within 32-bit offsets.
constexpr int64_t kMaxSortedBytes = int64_t{1} << 31;

Value steps_to(Formula& f, const View& table, int64_t dim, Value place) {
  const ScalarType dtype = Formula::step_dtype(table);
  return f.apply("mul", dtype, {f.cast(place, dtype), f.constant(table.strides[dim], dtype)});
}

}  // namespace

View flattened(Formula& f, const View& view) {
  if (view.dim() == 1) return view;
  if (view.strides == c10::contiguous_strides(view.sizes))
    return view.as_strided({view.numel()}, {1});
  const View copy = f.temporary(view.dtype, view.sizes);
  f.walk(view.sizes);
  f.write(copy, f.read(view, view.dtype));
  return copy.as_strided({view.numel()}, {1});
}

Value load_along(Formula& f, const View& table, int64_t dim, Value place) {
  return f.load(table, table.narrow(dim, 0, 1), steps_to(f, table, dim, place));
}

void store_along(Formula& f, const View& table, int64_t dim, Value place, Value value,
                 Value condition) {
  f.store(table, table.narrow(dim, 0, 1), steps_to(f, table, dim, place), value, condition);
}

Value sorted_places(Formula& f, const View& view, int64_t dim, bool descending, int64_t kept) {
  const int64_t pace = std::max<int64_t>(view.strides[dim] * element_size(view.dtype), 8);
  if (view.sizes[dim] * pace > kMaxSortedBytes)
    f.refuse(c10::str("a line of ", view.sizes[dim], " elements spans too much memory"));
  f.walk(view.sizes, DimMask().set(dim));
  return f.sort(f.read(view, view.dtype), descending, kept);
}

}  // namespace tk
