#pragma once

// What gathers and scatters share: the places in a table that index tensors pick.
//
// For table[:, i, j] with indices of shape (p, q), the walk has these dims:
//
//                  rows      p   q      columns
//   start          stride    0   0      stride      where indices of 0 would lead
//   i, j           0         strides    0
//   values         stride    strides    stride      what is gathered or scattered
//                            entries
//
// Only along the entry dims can two elements of the walk have one place.

#include "ops/meanings/expression.h"
#include "ops/meanings/sections.h"

namespace tk {

/// How an operator takes its indices.
struct IndexRules {
  bool wraps = false;              ///< A negative index counts from the end.
  bool is_index_error = true;      ///< See Complaint.
  std::optional<int64_t> skipped;  ///< An index that is valid, and has no place.
};

class Places {
 public:
  /// The walk has the shape `sizes`, and takes `dim` of the table from `index`.
  static Places along(const View& table, int64_t dim, const View& index, c10::IntArrayRef sizes,
                      const IndexRules& rules);
  /// The same, for a vector of indices that each pick a whole slice.
  static Places slices(const View& table, int64_t dim, const View& index, const IndexRules& rules);
  /// The index counts through all of the table, as if that were contiguous.
  static Places flat(const View& table, const View& index);
  /// As in `table[i, :, j]`, for a list of integer tensors and Nones.
  static Places advanced(const Formula& f, const View& table, int argument);

  /// Of the walk.
  [[nodiscard]] const DimVector& sizes() const { return start.sizes; }
  [[nodiscard]] int64_t entries() const;
  [[nodiscard]] bool is_entry(int64_t dim) const { return dim >= first_entry && dim < end_entry; }
  /// Whether any index changes along the dim.
  [[nodiscard]] bool varies(int64_t dim) const;

  /// Gives the walk its values, and then as few dims as it can have, in the order of the table's
  /// memory. Raises if there are indices into a dim of size 0.
  void pair_with(const Formula& f, const View& paired);

  /// Takes the table and the values as plain bits, in elements as wide as their layouts allow.
  void widen();

  /// The steps that all strides of the indexed dims are multiples of.
  [[nodiscard]] int64_t unit() const;

  struct Located {
    Expression steps;   ///< From `start`. They stay inside the table, whatever the indices.
    Expression exists;  ///< False for an index that is bad or skipped.
  };

  /// Reads and checks the indices, in a walk that may leave out the dims along which none varies.
  [[nodiscard]] Located locate(Formula& f, int64_t unit = 1) const;

  struct Index {
    View view;
    int64_t dim;      ///< For errors; -1 if it is flat.
    DimVector sizes;  ///< Of the table's dims that it counts through.
    DimVector strides;
  };

  View table;
  View start;
  View values = start;
  int64_t first_entry = 0;
  int64_t end_entry = 0;
  std::vector<Index> indices;
  IndexRules rules;

 private:
  /// Those that have the walk's dims.
  c10::SmallVector<View*, 4> views();
  void sort_dims();
  void merge_dims();
  bool try_to_widen(int64_t dim, int bytes);
};

inline Expression both(Expression a, Value b) { return a.apply("bitwise_and", b); }
inline Expression either(Expression a, Value b) { return a.apply("bitwise_or", b); }

/// A 0-dim view as a vector.
View with_a_dim(const View& view);

/// The steps to element `count` of a layout, counted as if it were contiguous. They have the dtype
/// of `count`.
Expression steps_to(Expression count, c10::IntArrayRef sizes, c10::IntArrayRef strides);

/// A tensor with the argument's layout and no memory, for aten's own checks of shapes.
at::Tensor outline_of(const Formula& f, int argument);

/// Raises unless the argument has a dtype that indices may have.
void check_index_dtype(const Formula& f, int argument, bool takes_int32);

}  // namespace tk
