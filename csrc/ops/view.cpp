#include "ops/view.h"

#include <c10/util/accumulate.h>

namespace tk {

View::View(int buffer, ScalarType dtype, c10::IntArrayRef sizes, c10::IntArrayRef strides)
    : buffer(buffer), dtype(dtype), sizes(sizes), strides(strides) {}

View::View(int buffer, const at::Tensor& tensor)
    : View(buffer, tensor.scalar_type(), tensor.sizes(), tensor.strides()) {
  misalignment = misalignment_of(tensor);
  conjugated = tensor.is_conj() && tensor.is_complex();
  negated = tensor.is_neg();
  is_zero = tensor._is_zerotensor();
}

int64_t View::numel() const { return c10::multiply_integers(sizes); }

int64_t View::bytes() const {
  if (numel() == 0) return 0;
  int64_t last = 0;
  for (size_t dim = 0; dim < sizes.size(); ++dim) last += (sizes[dim] - 1) * strides[dim];
  return (last + 1) * element_size(dtype);
}

View View::along(c10::IntArrayRef dims, int64_t rank) const {
  View moved = *this;
  moved.sizes.assign(rank, 1);
  moved.strides.assign(rank, 0);
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    moved.sizes[dims[dim]] = sizes[dim];
    moved.strides[dims[dim]] = strides[dim];
  }
  return moved;
}

View View::unsqueeze(DimMask added, int64_t rank) const {
  DimVector own;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!added[dim]) own.push_back(dim);
  }
  return along(own, rank);
}

View View::narrow(int64_t dim, int64_t start, int64_t length) const {
  View part = as_strided(sizes, strides, start * strides[dim]);
  part.sizes[dim] = length;
  return part;
}

View View::unflatten(int64_t dim, c10::IntArrayRef parts) const {
  View split = as_strided(sizes, strides);
  split.sizes[dim] = parts.back();
  for (size_t part = parts.size() - 1; part-- > 0;) {
    const int64_t stride = split.strides[dim] * split.sizes[dim];
    split.sizes.insert(split.sizes.begin() + dim, parts[part]);
    split.strides.insert(split.strides.begin() + dim, stride);
  }
  return split;
}

View View::as_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides, int64_t start) const {
  View other = *this;
  other.sizes.assign(sizes.begin(), sizes.end());
  other.strides.assign(strides.begin(), strides.end());
  other.offset += start * element_size(dtype);
  return other;
}

int misalignment_of(const at::Tensor& tensor) {
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const auto start = reinterpret_cast<uintptr_t>(impl.unsafe_storage().data());
  return static_cast<int>((start + (impl.storage_offset() * impl.itemsize())) % kVectorBytes);
}

}  // namespace tk
