// What makes Vulkan a PyTorch device: an allocator, and strided tensors with their views.

#include "vulkan/tensors.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>
#include <ATen/native/ResizeCommon.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <c10/util/strides.h>
#include <torch/library.h>

#include "engine/keys.h"
#include "vulkan/runtime.h"

namespace tk::vulkan {
namespace {

// Allocates on the current device, for storages that are made without a tensor.
struct CurrentAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    return backend(current_device()).allocator().allocate(bytes);
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    copy_bytes(current_device(), to, from, bytes);
  }
};

c10::Allocator* allocator_for(std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                              std::optional<bool> pinned) {
  TORCH_CHECK_NOT_IMPLEMENTED(layout.value_or(at::kStrided) == at::kStrided,
                              "Vulkan tensors are strided, not ", *layout);
  TORCH_CHECK(!pinned.value_or(false), "only CPU tensors can be pinned");
  return &backend(index_of(device)).allocator();
}

at::Tensor empty(c10::IntArrayRef sizes, std::optional<ScalarType> dtype,
                 std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                 std::optional<bool> pinned, std::optional<c10::MemoryFormat> format) {
  return at::detail::empty_generic(sizes, allocator_for(layout, device, pinned), kVulkanKeys,
                                   c10::dtype_or_default(dtype), format);
}

at::Tensor empty_strided(c10::IntArrayRef sizes, c10::IntArrayRef strides,
                         std::optional<ScalarType> dtype, std::optional<c10::Layout> layout,
                         std::optional<c10::Device> device, std::optional<bool> pinned) {
  return at::detail::empty_strided_generic(sizes, strides, allocator_for(layout, device, pinned),
                                           kVulkanKeys, c10::dtype_or_default(dtype));
}

// A tensor of zeros that has no memory: forward-mode autograd's missing tangent. Products with one
// are zero, where those with real zeros would be NaN for an infinity.
at::Tensor zero_tensor(c10::IntArrayRef sizes, std::optional<ScalarType> dtype,
                       std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                       std::optional<bool> pinned) {
  const at::Tensor nothing = empty({0}, dtype, layout, device, pinned, std::nullopt);
  at::detail::check_size_nonnegative(sizes);
  const size_t bytes = at::detail::computeStorageNbytesContiguous(sizes, nothing.itemsize());
  at::Tensor zeros = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(c10::Storage::use_byte_size_t(), bytes, c10::DataPtr(nullptr, nothing.device())),
      kVulkanKeys.add(c10::DispatchKey::ZeroTensor), nothing.dtype());
  zeros.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  return zeros;
}

// Gives the tensor this geometry, growing its storage first if need be.
void reshape_storage(const at::Tensor& self, c10::IntArrayRef sizes, c10::IntArrayRef strides,
                     int64_t offset) {
  at::detail::check_size_nonnegative(sizes);
  const c10::Storage& storage = self.storage();
  const size_t bytes = at::detail::computeStorageNbytes(sizes, strides, self.itemsize(), offset);
  if (bytes > storage.nbytes()) resize_storage(storage, bytes);
  self.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
}

const at::Tensor& resize(const at::Tensor& self, c10::IntArrayRef sizes,
                         std::optional<c10::MemoryFormat> format) {
  if (self.sizes() != sizes)
    reshape_storage(self, sizes, c10::contiguous_strides(sizes), self.storage_offset());
  if (format) {
    TORCH_CHECK(format != c10::MemoryFormat::Preserve, "Unsupported memory format ", *format);
    reshape_storage(self, sizes, c10::contiguous_strides(sizes), self.storage_offset());
    self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  }
  return self;  // NOLINT(bugprone-return-const-ref-from-parameter): as the schema has it
}

at::Tensor& set_storage(at::Tensor& self, c10::Storage storage, int64_t offset,
                        c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  at::native::checkSetStorage(self, std::move(storage), offset, sizes, strides,
                              /*check_offset_in_bounds=*/false);
  reshape_storage(self, sizes,
                  strides.empty() ? c10::contiguous_strides(sizes) : DimVector(strides), offset);
  return self;
}

at::Tensor& set_empty(at::Tensor& self) {
  return self.set_(empty({0}, self.scalar_type(), {}, self.device(), {}, {}));
}

// It copies at once. PyTorch's copy-on-write takes only memory that is freed by its pointer alone,
// and two Vulkan devices may have the same pointer.
at::Tensor lazy_clone(const at::Tensor& self) {
  const at::Tensor bytes = self.new_empty({0}, at::kByte).set_(self.storage()).clone();
  return self.new_empty({0}).set_(bytes.storage(), self.storage_offset(), self.sizes(),
                                  self.strides());
}

// Module.to() keeps a parameter's identity, and so tied weights and optimizers, only if this holds.
bool has_compatible_shallow_copy_type(const at::Tensor& self, const at::Tensor& from) {
  const auto is_dense = [](const at::Tensor& tensor) {
    return tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested() &&
           (tensor.is_vulkan() || tensor.is_cpu() || tensor.is_cuda());
  };
  if (self.is_vulkan() || from.is_vulkan()) return is_dense(self) && is_dense(from);
  return self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

}  // namespace

void resize_storage(const c10::Storage& storage, size_t bytes) {
  TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
  const c10::DeviceIndex index = storage.device().index();
  c10::DataPtr moved = backend(index).allocator().allocate(bytes);
  copy_bytes(index, moved.get(), storage.data(), std::min(bytes, storage.nbytes()));
  storage.set_data_ptr_noswap(std::move(moved));
  storage.set_nbytes(bytes);
}

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  static CurrentAllocator allocator;
  c10::SetAllocator(c10::kVulkan, &allocator);

  m.impl("empty.memory_format", empty);
  m.impl("empty_strided", empty_strided);
  m.impl("_efficientzerotensor", zero_tensor);
  m.impl("_lazy_clone", lazy_clone);
  m.impl("resize_", resize);
  m.impl("set_", set_empty);
  m.impl("set_.source_Storage_storage_offset", set_storage);
  m.impl("set_.source_Storage",
         static_cast<at::Tensor& (*)(at::Tensor&, c10::Storage)>(at::native::set_));
  m.impl("set_.source_Tensor", at::native::set_tensor_);
  m.impl("record_stream", [](at::Tensor& /*self*/, c10::Stream /*the one queue*/) {});
  m.impl("is_set_to", at::native::is_set_to);
  m.impl("as_strided", at::native::as_strided_tensorimpl);
  m.impl("view", at::native::view);
  m.impl("_reshape_alias", at::native::_reshape_alias);
  m.impl("unfold", at::native::unfold);
  m.impl("view_as_real", at::native::view_as_real);
  m.impl("view_as_complex", at::native::view_as_complex);

  // aten's own is a composite, which runs at autograd's keys. These are the two that Vulkan has.
  for (const auto key :
       {c10::DispatchKey::Vulkan, c10::DispatchKey::AutogradOther, c10::DispatchKey::AutogradVE}) {
    static torch::Library any_key(torch::Library::FRAGMENT, "aten", std::nullopt, __FILE__,
                                  __LINE__);
    any_key.impl("_has_compatible_shallow_copy_type",
                 torch::dispatch(key, has_compatible_shallow_copy_type));
  }
}

}  // namespace tk::vulkan
