// aten operators that need no kernel of their own, only copies.

#include <ATen/MemoryOverlap.h>
#include <ATen/core/IListRef.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/cat_meta_dispatch.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/empty_strided_meta_dispatch.h>
#include <torch/library.h>

#include <algorithm>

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
  return self.sizes() == other.sizes() && self.eq(other).all().item<bool>();
}

// A meta tensor with the layout and dtype of cat()'s result. Making it checks the parts.
at::Tensor outline_of(const at::MaterializedITensorListRef& parts, int64_t dim) {
  std::vector<at::Tensor> outlines;
  for (const at::Tensor& part : parts) {
    check_same_device("cat", parts.front(), part);
    outlines.push_back(
        at::meta::empty_strided(part.sizes(), part.strides(), part.options().device(at::kMeta)));
  }
  return at::meta::cat(outlines, dim);
}

void join(const at::MaterializedITensorListRef& parts, int64_t dim, const at::Tensor& result) {
  int64_t start = 0;
  for (const at::Tensor& part : parts) {
    if (part.numel() == 0) continue;
    result.narrow(dim, start, part.size(dim)).copy_(part);
    start += part.size(dim);
  }
}

// The gradients of chunk(), split() and unbind() need it.
at::Tensor cat(const at::ITensorListRef& tensors, int64_t dim) {
  const at::MaterializedITensorListRef parts = tensors.materialize();
  const at::Tensor outline = outline_of(parts, dim);
  at::Tensor result = at::empty_strided(outline.sizes(), outline.strides(),
                                        outline.options().device(parts.front().get().device()));
  join(parts, dim, result);
  return result;
}

at::Tensor& cat_out(const at::ITensorListRef& tensors, int64_t dim, at::Tensor& out) {
  const at::MaterializedITensorListRef parts = tensors.materialize();
  const at::Tensor outline = outline_of(parts, dim);
  check_same_device("cat", parts.front(), out);
  TORCH_CHECK_TYPE(c10::canCast(outline.scalar_type(), out.scalar_type()),
                   "cat(): input types can't be cast to the desired output type ",
                   out.scalar_type());
  const bool shares_memory =
      std::ranges::any_of(parts, [&](const at::Tensor& part) { return part.is_alias_of(out); });
  const at::Tensor apart = shares_memory ? vulkan::cat(tensors, dim) : at::Tensor();
  if (at::native::resize_output(out, outline.sizes()))
    out.as_strided_(outline.sizes(), outline.strides());
  at::assert_no_internal_overlap(out);
  for (const at::Tensor& part : parts) at::assert_no_overlap(out, part);
  if (shares_memory) return out.copy_(apart);
  join(parts, dim, out);
  return out;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("_local_scalar_dense", item);
  m.impl("equal", equal);
  m.impl("cat", cat);
  m.impl("cat.out", cat_out);
}

}  // namespace tk::vulkan
