// aten operators that need no kernel of their own, only copies.

#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/cat_meta_dispatch.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/empty_strided_meta_dispatch.h>
#include <torch/library.h>

namespace tk::vulkan {
namespace {

void check_same_device(const char* name, const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK(a.device() == b.device(), name,
              "(): Expected all tensors to be on the same device, but found ", a.device(), " and ",
              b.device(), "; move one with .to()");
}

c10::Scalar item(const at::Tensor& self) { return self.cpu().item(); }

bool equal(const at::Tensor& self, const at::Tensor& other) {
  check_same_device("equal", self, other);
  return self.sizes() == other.sizes() && self.eq(other).cpu().all().item<bool>();
}

// The gradients of chunk(), split() and unbind() need it.
at::Tensor cat(const at::ITensorListRef& tensors, int64_t dim) {
  const at::MaterializedITensorListRef parts = tensors.materialize();
  std::vector<at::Tensor> outlines;
  for (const at::Tensor& part : parts) {
    check_same_device("cat", parts.front(), part);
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
  m.impl("_local_scalar_dense", item);
  m.impl("equal", equal);
  m.impl("cat", cat);
}

}  // namespace tk::vulkan
