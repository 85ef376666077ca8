#pragma once

#include <ATen/core/Tensor.h>

#include "engine/program.h"

namespace tk {

/// An argument, a result or a temporary as a meaning reads or writes it: a layout without an
/// address. Its methods are those of a tensor, but take no negative dims and check nothing.
struct View {
  View(int buffer, ScalarType dtype, c10::IntArrayRef sizes, c10::IntArrayRef strides);
  View(int buffer, const at::Tensor& tensor);

  int buffer;
  ScalarType dtype;
  DimVector sizes;
  DimVector strides;   ///< In elements, and never negative.
  int64_t offset = 0;  ///< In bytes, from the buffer's first element.
  int misalignment = 0;
  bool conjugated = false;
  bool negated = false;
  bool is_zero = false;  ///< A ZeroTensor, which has no memory.

  [[nodiscard]] int64_t dim() const { return std::ssize(sizes); }
  [[nodiscard]] int64_t numel() const;
  /// From the first element to the end of the last.
  [[nodiscard]] int64_t bytes() const;

  /// With `rank` dims, of which `dims` are its own and the rest have size 1. So it also permutes.
  [[nodiscard]] View along(c10::IntArrayRef dims, int64_t rank) const;
  /// With a dim of size 1 at each place in `added`, so that it has `rank`.
  [[nodiscard]] View unsqueeze(DimMask added, int64_t rank) const;
  [[nodiscard]] View narrow(int64_t dim, int64_t start, int64_t length) const;
  [[nodiscard]] View unflatten(int64_t dim, c10::IntArrayRef parts) const;
  /// `start` is in elements, from this view's first.
  [[nodiscard]] View as_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                                int64_t start = 0) const;
};

/// The tensor's address modulo kVectorBytes. Does not make a deferred tensor real.
int misalignment_of(const at::Tensor& tensor);

}  // namespace tk
