#include "fuse/input.h"

#include <ATen/EmptyTensor.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/hash.h>

#include <cstring>

#include "ops/call.h"

namespace tk {
namespace {

// Copying this much costs about what it does to hold a storage and to sample it.
constexpr size_t kSmallBytes = 8 * 1024;

// A copy takes the gaps between elements too, so it is not made of a thin slice of something large.
constexpr size_t kMaxBytesPerByteRead = 4;

// Enough to meet any write to most of a tensor, at the cost of a few cache misses.
constexpr int64_t kSamples = 8;

// Whether the storage's memory came from its allocator, and has not been lent out or shared since.
bool has_one_owner(const c10::Storage& storage) {
  if (!storage.resizable() || storage.allocator() == nullptr) return false;
  return storage.device().is_vulkan() ||
         storage.allocator()->is_simple_data_ptr(storage.data_ptr());
}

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
    : layout_(std::move(layout)), origin_(storage.data()), address_(origin_) {
  hold(storage, reader);
}

void Input::hold(const c10::Storage& storage, Recording& reader) {
  tripwire_.emplace(storage, reader);
  memory_ = storage.data();
  memory_bytes_ = storage.nbytes();
  sample_ = sample();
}

// A hash of some elements along the diagonal, on the CPU.
uint64_t Input::sample() const {
  if (!tripwire_->storage().device().is_cpu()) return 0;
  const int size = element_size(layout_.dtype);
  uint64_t hash = 0;
  for (int64_t index = 0; index < kSamples; ++index) {
    int64_t offset = 0;
    for (size_t dim = 0; dim < layout_.sizes.size(); ++dim)
      offset += (layout_.sizes[dim] - 1) * index / (kSamples - 1) * layout_.strides[dim];
    const std::string_view element(static_cast<const char*>(address_) + (offset * size), size);
    hash = c10::hash_combine(hash, std::hash<std::string_view>()(element));
  }
  return hash;
}

void Input::check_unchanged() const {
  if (!tripwire_) return;
  const c10::Storage& storage = tripwire_->storage();
  TORCH_CHECK(storage.data() == memory_ && storage.nbytes() >= memory_bytes_ && sample() == sample_,
              "a tensor of shape ", c10::IntArrayRef(layout_.sizes),
              " was changed, by an extension, a raw pointer or another thread, while a fused "
              "function had yet to read it; call its data_ptr() in that function before the write");
}

std::optional<Input> Input::take(const at::Tensor& tensor, Recording& reader) {
  Input input;
  input.layout_ = layout_of(tensor);
  const size_t bytes = input.layout_.bytes();
  const c10::Storage& storage = tensor.storage();
  if ((tensor.storage_offset() * tensor.itemsize()) + bytes > storage.nbytes()) return std::nullopt;
  input.address_ = input.origin_ = tensor.const_data_ptr();

  const bool small = tensor.is_cpu() && bytes <= kSmallBytes;
  if (!small && has_one_owner(storage)) {
    input.hold(storage, reader);
    return input;
  }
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
  return tripwire_ ? tripwire_->storage().is_alias_of(tensor.storage())
                   : tensor.is_cpu() && std::memcmp(address_, origin_, layout_.bytes()) == 0;
}

}  // namespace tk
