#include "fuse/input.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>

#include <cstring>

#include "ops/call.h"

namespace tk {
namespace {

// Copying this much costs about what a tripwire does, and leaves alone the biases and scales that
// threads share.
constexpr size_t kSmallBytes = 8 * 1024;

// A copy takes the gaps between elements too, so it is not made of a thin slice of something large.
constexpr size_t kMaxBytesPerByteRead = 4;

Layout layout_of(const at::Tensor& tensor) {
  return {.dtype = tensor.scalar_type(),
          .sizes = DimVector(tensor.sizes()),
          .strides = DimVector(tensor.strides()),
          .conjugated = tensor.is_conj(),
          .negated = tensor.is_neg()};
}

}  // namespace

size_t Layout::bytes() const {
  return at::detail::computeStorageNbytes(sizes, strides, element_size(dtype));
}

Input::Input(Layout layout, const c10::Storage& storage, Recording& reader)
    : layout_(std::move(layout)),
      origin_(storage.data()),
      address_(origin_),
      tripwire_(Tripwire::set(storage, reader)) {}

std::optional<Input> Input::take(const at::Tensor& tensor, Recording& reader) {
  Input input;
  input.layout_ = layout_of(tensor);
  const size_t bytes = input.layout_.bytes();
  const c10::Storage& storage = tensor.storage();
  if ((tensor.storage_offset() * tensor.itemsize()) + bytes > storage.nbytes()) return std::nullopt;
  input.address_ = input.origin_ = tensor.const_data_ptr();

  const bool small = tensor.is_cpu() && bytes <= kSmallBytes;
  if (!small) input.tripwire_ = Tripwire::set(storage, reader);
  if (input.tripwire_) return input;
  if (!small && (!tensor.is_cpu() || bytes > kMaxBytesPerByteRead * tensor.nbytes()))
    return std::nullopt;
  const int misalignment = misalignment_of(tensor);  // which the call's program counts on
  input.copy_ = c10::GetCPUAllocator()->allocate(
      round_up(misalignment + static_cast<int64_t>(bytes), kVectorBytes));
  input.address_ =
      std::memcpy(static_cast<char*>(input.copy_.get()) + misalignment, input.origin_, bytes);
  return input;
}

bool Input::stands_for(const at::Tensor& tensor) const {
  if (tensor.const_data_ptr() != origin_ || layout_of(tensor) != layout_) return false;
  return tripwire_ ? tripwire_->guards(tensor.storage())
                   : tensor.is_cpu() && std::memcmp(address_, origin_, layout_.bytes()) == 0;
}

}  // namespace tk
