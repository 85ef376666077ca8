#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <c10/util/accumulate.h>

#include "engine/program.h"

namespace tk {

/// How a tensor's elements lie from its first one on. It has at least one.
struct Layout {
  ScalarType dtype = ScalarType::Undefined;
  DimVector sizes;
  DimVector strides;

  static Layout of(const at::Tensor& tensor) {
    return {tensor.scalar_type(), DimVector(tensor.sizes()), DimVector(tensor.strides())};
  }

  bool operator==(const Layout&) const = default;

  [[nodiscard]] int64_t numel() const { return c10::multiply_integers(sizes); }

  /// From the first element to the end of the last.
  [[nodiscard]] int64_t bytes() const {
    return static_cast<int64_t>(
        at::detail::computeStorageNbytes(sizes, strides, element_size(dtype)));
  }

  /// Of a layout whose elements are distinct.
  [[nodiscard]] bool is_dense() const { return bytes() == numel() * element_size(dtype); }
};

/// Unlike tensor.storage(), this does not ask for the data.
inline const c10::Storage& storage_of(const at::TensorBase& tensor) {
  return tensor.unsafeGetTensorImpl()->unsafe_storage();
}

/// In bytes, from the start of its storage.
inline int64_t offset_of(const at::Tensor& tensor) {
  return tensor.storage_offset() * tensor.element_size();
}

}  // namespace tk
