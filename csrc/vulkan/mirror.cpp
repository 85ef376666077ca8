#include "vulkan/mirror.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/_efficientzerotensor.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/CPUAllocator.h>

#include "engine/keys.h"
#include "vulkan/runtime.h"
#include "vulkan/transfer.h"

namespace tk::vulkan {
namespace {

// That of the CPU's allocator, so that a copy is aligned as it would be had it been made there.
constexpr int64_t kAlignment = 64;

// Gaps of up to this much beyond a tensor's own size cross the bus sooner than a kernel packs it.
constexpr int64_t kCheapGapBytes = int64_t{64} << 10;

// From its first element to the end of its last, in bytes.
int64_t extent_of(const at::Tensor& tensor) {
  return static_cast<int64_t>(
      at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize()));
}

int64_t start_of(const at::Tensor& tensor) {
  return tensor.storage_offset() * tensor.element_size();
}

// A tensor like `model` that starts `start` bytes into `storage`.
at::Tensor view_like(const at::Tensor& model, const c10::Storage& storage, int64_t start) {
  const c10::DispatchKeySet keys = storage.device_type() == c10::kVulkan
                                       ? kVulkanKeys
                                       : c10::DispatchKeySet(c10::DispatchKey::CPU);
  at::Tensor view =
      at::detail::make_tensor<c10::TensorImpl>(c10::Storage(storage), keys, model.dtype());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(model.sizes(), model.strides(),
                                                    start / model.element_size());
  copy_lazy_bits(view, model);
  return view;
}

// Without the dims that only repeat its elements, since copy_() will not write to those.
at::Tensor unexpanded(const at::Tensor& tensor) {
  DimVector sizes(tensor.sizes());
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (tensor.strides()[dim] == 0) sizes[dim] = std::min<int64_t>(sizes[dim], 1);
  }
  at::Tensor view = view_like(tensor, tensor.storage(), start_of(tensor));
  view.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, tensor.strides());
  return view;
}

// Between tensors of the same sizes and strides.
void copy_elements(const at::Tensor& to, const at::Tensor& from) {
  copy_through_host(unexpanded(to), unexpanded(from));
}

at::Tensor zero_tensor_on(c10::Device device, const at::Tensor& model) {
  return at::_efficientzerotensor(model.sizes(), model.options().device(device));
}

}  // namespace

Mirror::Mirror(std::span<const at::Tensor> tensors) {
  for (const at::Tensor& tensor : tensors) {
    if (tensor._is_zerotensor()) continue;
    Stretch& stretch = stretches_[tensor.storage().unsafeGetStorageImpl()];
    stretch.on_device = tensor.storage();
    stretch.start = std::min(stretch.start, start_of(tensor) / kAlignment * kAlignment);
    stretch.end = std::max(stretch.end, start_of(tensor) + extent_of(tensor));
  }
  for (auto& [storage, stretch] : stretches_) {
    stretch.on_host = c10::Storage(c10::Storage::use_byte_size_t(), stretch.end - stretch.start,
                                   c10::GetCPUAllocator(), /*resizable=*/true);
  }
  for (const at::Tensor& tensor : tensors) {
    at::Tensor& copy = copies_[tensor.unsafeGetTensorImpl()];
    if (copy.defined()) continue;
    copy = download_copy(tensor);
    originals_.emplace(copy.unsafeGetTensorImpl(), tensor);
  }
}

at::Tensor Mirror::download_copy(const at::Tensor& tensor) const {
  if (tensor._is_zerotensor()) return zero_tensor_on(c10::kCPU, tensor);
  const Stretch& stretch = stretches_.at(tensor.storage().unsafeGetStorageImpl());
  at::Tensor copy = view_like(tensor, stretch.on_host, start_of(tensor) - stretch.start);
  const int64_t extent = extent_of(tensor);
  if (extent > static_cast<int64_t>(unexpanded(tensor).nbytes()) + kCheapGapBytes) {
    copy_elements(copy, tensor);
  } else if (extent > 0) {
    download(tensor.device().index(), copy.mutable_data_ptr(), tensor.const_data_ptr(), extent);
  }
  return copy;
}

const at::Tensor& Mirror::on_host(const at::Tensor& tensor) const {
  return copies_.at(tensor.unsafeGetTensorImpl());
}

void Mirror::write_back(const at::Tensor& tensor) const {
  const at::Tensor& copy = on_host(tensor);
  const auto stretch = stretches_.find(tensor.storage().unsafeGetStorageImpl());
  if (stretch == stretches_.end()) return;
  copy_lazy_bits(tensor, copy);
  if (!copy.storage().is_alias_of(stretch->second.on_host)) {  // the operator called set_()
    tensor.set_(on_device(view_like(copy, copy.storage(), start_of(copy)), tensor.device()));
    return;
  }
  const int64_t start = stretch->second.start + start_of(copy);
  if (tensor.sizes() != copy.sizes() || tensor.strides() != copy.strides() ||
      start_of(tensor) != start) {
    tensor.set_(tensor.storage(), start / tensor.element_size(), copy.sizes(), copy.strides());
  }
  copy_elements(tensor, copy);
}

void Mirror::share(const c10::Storage& storage, c10::Device device) {
  for (const auto& [key, stretch] : stretches_) {
    if (storage.is_alias_of(stretch.on_host)) return;
  }
  const auto bytes = static_cast<int64_t>(storage.nbytes());
  const at::Tensor copy = at::empty_strided({bytes}, {1}, at::device(device).dtype(at::kByte));
  upload(copy.device().index(), copy.mutable_data_ptr(), storage.data(), bytes);
  stretches_[copy.storage().unsafeGetStorageImpl()] = {copy.storage(), storage, 0, bytes};
}

at::Tensor Mirror::on_device(const at::Tensor& result, c10::Device device) const {
  if (const auto found = originals_.find(result.unsafeGetTensorImpl()); found != originals_.end())
    return found->second;
  if (result._is_zerotensor()) return zero_tensor_on(device, result);
  for (const auto& [storage, stretch] : stretches_) {
    if (result.storage().is_alias_of(stretch.on_host))
      return view_like(result, stretch.on_device, stretch.start + start_of(result));
  }
  at::Tensor copy =
      at::empty_strided(result.sizes(), result.strides(), result.options().device(device));
  copy_lazy_bits(copy, result);
  copy_elements(copy, result);
  return copy;
}

}  // namespace tk::vulkan
