// aten operators that need no kernel of their own, only copies.

#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/cat_meta_dispatch.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/empty_strided_meta_dispatch.h>
#include <ATen/ops/zeros.h>
#include <torch/library.h>

namespace tk::vulkan {
namespace {

// How cpu_fallback() returns a result to a tensor that the operator writes.
at::Tensor copy_from_and_resize(const at::Tensor& from, const at::Tensor& to) {
  if (to.sizes() != from.sizes()) to.resize_(from.sizes(), from.suggest_memory_format());
  return to.copy_(from);
}

// Forward-mode autograd's missing tangents.
at::Tensor real_zeros(c10::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                      std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                      std::optional<bool> pinned) {
  return at::zeros(sizes, dtype, layout, device, pinned);
}

c10::Scalar item(const at::Tensor& self) { return self.cpu().item(); }

bool equal(const at::Tensor& self, const at::Tensor& other) {
  return self.sizes() == other.sizes() && self.eq(other).cpu().all().item<bool>();
}

// The gradients of chunk(), split() and unbind() need it.
at::Tensor cat(const at::ITensorListRef& tensors, int64_t dim) {
  const at::MaterializedITensorListRef parts = tensors.materialize();
  std::vector<at::Tensor> outlines;
  for (const at::Tensor& part : parts) {
    TORCH_CHECK(part.device() == parts.front().get().device(),
                "cat(): Expected all tensors to be on the same device, but found ",
                parts.front().get().device(), " and ", part.device());
    outlines.push_back(
        at::meta::empty_strided(part.sizes(), part.strides(), part.options().device(at::kMeta)));
  }
  const at::Tensor outline = at::meta::cat(outlines, dim);
  at::Tensor result = at::empty_strided(outline.sizes(), outline.strides(),
                                        outline.options().device(parts.front().get().device()));
  int64_t start = 0;
  for (const at::Tensor& part : parts) {
    if (part.numel() == 0) continue;
    result.narrow(dim, start, part.size(dim)).copy_(part);
    start += part.size(dim);
  }
  return result;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("_copy_from_and_resize", copy_from_and_resize);
  m.impl("_local_scalar_dense", item);
  m.impl("_efficientzerotensor", real_zeros);
  m.impl("equal", equal);
  m.impl("cat", cat);
}

}  // namespace tk::vulkan
