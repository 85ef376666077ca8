#pragma once

// The index arithmetic that lets a chain go on through views. A step lies in memory, real or not,
// and whoever reads it does so at an offset that is linear in the reader's indices. That offset has
// a digit for each of the step's own dims:
//
//     x                  sizes [4, 6], strides [6, 1]       offset = 6 * row + column
//     x.view(24)[8:11]   start 8, stride 1                  row 1, column 2 + i
//     x.view(24)         start 0, stride 1                  column i carries into the row
//
// While no digit carries, the step's indices are linear too, and so are its operands' offsets. A
// dim that carries is refined into two that do not: here i = 6 * outer + inner.

#include <optional>

#include "engine/space.h"
#include "fuse/layout.h"

namespace tk {

/// An offset for each index of a Grid. In a step, it is in bytes from the first element.
struct Place {
  int64_t start = 0;
  DimVector strides;

  bool operator==(const Place&) const = default;
};

/// Some of a step's elements.
struct Region {
  DimVector sizes;  ///< Each above 1.
  Place place;

  /// The dims that are longer than 1 and have a stride.
  static Region of(c10::IntArrayRef sizes, const Place& place);
  static Region of(const Layout& layout, int64_t start = 0);
};

/// The dims of a cluster, which are added to and refined as it grows.
class Grid {
 public:
  /// Where a place lies, with respect to a patch.
  struct Side {
    enum class Kind : uint8_t { kInside, kOutside, kAcross, kUnknown };

    Kind kind;
    size_t dim = 0;  ///< kAcross: cutting this dim before index `at` brings the answer nearer.
    int64_t at = 0;
  };

  explicit Grid(const Region& region);

  [[nodiscard]] const DimVector& sizes() const { return sizes_; }

  DimMask reduced;

  /// One that the region is broadcast along. `pace` ranks it in memory among such dims.
  size_t add_dim(int64_t size, int64_t pace);

  /// Completes strides that were made before the grid had all its dims.
  void extend(DimVector& strides) const;

  /// For a place in a space of `sizes` that lies in memory at `weights`, the place that `strides`
  /// give. Nothing if that is not linear. The weights must nest().
  std::optional<Place> follow(Place place, const DimVector& sizes, const DimVector& weights,
                              const DimVector& strides);

  /// The patch must be one for which is_box() holds.
  Side side_of(Place place, const Layout& patch, int64_t offset);

  /// The dims along which a place is broadcast.
  [[nodiscard]] DimMask free_dims(const Place& place) const;

  /// How many indices the other dims have.
  [[nodiscard]] int64_t count(const Place& place) const;

  /// Whether those lie apart, and there are `elements` of them.
  [[nodiscard]] bool covers(const Place& place, int64_t elements) const;

  /// Some dims, fastest in memory first.
  [[nodiscard]] DimOrder in_order(DimMask dims) const;

 private:
  /// Refines dims until `place` never carries from below `unit` into it. False if it still does.
  bool stop_carries(Place& place, int64_t unit);

  // A dim that was refined keeps its strides, as the inner part. The outer part is added.
  struct Descent {
    std::optional<size_t> parent;
    int64_t factor = 0;
  };

  DimVector sizes_;
  DimVector paces_;
  c10::SmallVector<Descent, 6> descents_;
};

/// Whether each stride is a multiple of the one below it, and lies beyond that one's dim.
bool nests(const Layout& layout);

/// Whether elements that nest, and start `offset` bytes into a storage, are a range of each digit.
bool is_box(const Layout& layout, int64_t offset);

}  // namespace tk
