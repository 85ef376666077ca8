#pragma once

#include <ATen/core/Tensor.h>

#include "engine/program.h"
#include "fuse/tripwire.h"

namespace tk {

/// How a tensor's elements lie from its first one on, and what they stand for.
struct Layout {
  ScalarType dtype = ScalarType::Undefined;
  DimVector sizes;
  DimVector strides;
  bool conjugated = false;
  bool negated = false;

  bool operator==(const Layout&) const = default;

  /// From the first element to the end of the last.
  [[nodiscard]] size_t bytes() const;
};

/// A tensor's values as they were when a call read them, whatever becomes of the tensor. It holds
/// a copy of them, or else their storage.
///
/// The chain ends before any write to the storage that it can see coming: by an operator, a
/// Tripwire, or one of the Python functions that tkops/_torch_private.py lists.
class Input {
 public:
  /// Gives nothing if the values can be neither guarded nor cheaply copied.
  static std::optional<Input> take(const at::Tensor& tensor, Recording& reader);

  /// For a result that has been computed, and that nobody has seen yet.
  Input(Layout layout, const c10::Storage& storage, Recording& reader);

  /// Whether the tensor has these values now.
  [[nodiscard]] bool stands_for(const at::Tensor& tensor) const;

  /// Raises if it can tell that a write has got past all that, as one through an old pointer does.
  void check_unchanged() const;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const void* address() const { return address_; }

 private:
  Input() = default;

  void hold(const c10::Storage& storage, Recording& reader);
  [[nodiscard]] uint64_t sample() const;

  Layout layout_;
  const void* origin_ = nullptr;
  const void* address_ = nullptr;
  c10::DataPtr copy_;
  std::optional<Tripwire> tripwire_;
  const void* memory_ = nullptr;  // the storage's, when it was read
  size_t memory_bytes_ = 0;
  uint64_t sample_ = 0;
};

}  // namespace tk
