// aten operators that give the host a value.

#include <ATen/core/Tensor.h>
#include <torch/library.h>

namespace tk::vulkan {
namespace {

c10::Scalar item(const at::Tensor& self) { return self.cpu().item(); }

bool equal(const at::Tensor& self, const at::Tensor& other) {
  TORCH_CHECK(self.device() == other.device(),
              "equal(): Expected all tensors to be on the same device, but found ", self.device(),
              " and ", other.device(), "; move one with .to()");
  return self.sizes() == other.sizes() && self.eq(other).all().item<bool>();
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("_local_scalar_dense", item);
  m.impl("equal", equal);
}

}  // namespace tk::vulkan
