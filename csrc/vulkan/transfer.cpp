// Only dense bytes cross the bus. Casts are done on the host, which has every dtype, and strides on
// the side that has them.

#include "vulkan/transfer.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/empty_strided.h>

#include "vulkan/runtime.h"

namespace tk::vulkan {
namespace {

bool has_same_bytes(const at::Tensor& a, const at::Tensor& b) {
  return a.dtype() == b.dtype() && a.sizes() == b.sizes() && a.strides() == b.strides() &&
         a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg();
}

// The tensor itself if it is dense; otherwise a dense one that stores values in the same way.
at::Tensor dense_like(const at::Tensor& tensor) {
  if (tensor.is_non_overlapping_and_dense()) return tensor;
  at::Tensor dense = at::empty_like(tensor);
  copy_lazy_bits(dense, tensor);
  return dense;
}

// `candidate` if it is a CPU tensor whose bytes mean what those of `dense` do; otherwise a new one.
at::Tensor host_mirror(const at::Tensor& dense, const at::Tensor& candidate) {
  if (candidate.is_cpu() && has_same_bytes(dense, candidate)) return candidate;
  at::Tensor mirror =
      at::empty_strided(dense.sizes(), dense.strides(), dense.options().device(at::kCPU));
  copy_lazy_bits(mirror, dense);
  return mirror;
}

// Between tensors on one device that store values in the same way, so no kernel looks at them.
void copy_bits(const at::Tensor& to, const at::Tensor& from) {
  if (to.is_same(from)) return;
  const auto bare = [](const at::Tensor& tensor) {
    at::Tensor alias = tensor.alias();
    alias._set_conj(false);
    alias._set_neg(false);
    return alias;
  };
  bare(to).copy_(bare(from));
}

void upload_tensor(const at::Tensor& to, const at::Tensor& from) {
  const at::Tensor dense = dense_like(to);
  const at::Tensor mirror = host_mirror(dense, from);
  if (!mirror.is_same(from)) mirror.copy_(from);
  upload(to.device().index(), dense.mutable_data_ptr(), mirror.const_data_ptr(), dense.nbytes());
  copy_bits(to, dense);
}

void download_tensor(const at::Tensor& to, const at::Tensor& from) {
  const at::Tensor dense = dense_like(from);
  copy_bits(dense, from);
  const at::Tensor mirror = host_mirror(dense, to);
  download(from.device().index(), mirror.mutable_data_ptr(), dense.const_data_ptr(),
           dense.nbytes());
  if (!mirror.is_same(to)) to.copy_(mirror);
}

}  // namespace

void copy_lazy_bits(const at::Tensor& to, const at::Tensor& from) {
  to._set_conj(from.is_conj());
  to._set_neg(from.is_neg());
}

void copy_through_host(const at::Tensor& to, const at::Tensor& from) {
  TORCH_CHECK(at::is_expandable_to(from.sizes(), to.sizes()), "copy_(): a source of shape ",
              from.sizes(), " does not broadcast to the destination's shape ", to.sizes());
  at::assert_no_internal_overlap(to);
  TORCH_CHECK(!to._is_zerotensor(), "copy_(): ZeroTensors are immutable; write to a clone()");
  if (to.numel() == 0 || to.is_meta()) return;
  if (from._is_zerotensor()) return void(to.zero_());  // it has no memory
  if (!to.is_vulkan()) return download_tensor(to, from);
  if (!from.is_vulkan()) return upload_tensor(to, from);
  const at::Tensor between = at::empty_like(from, from.options().device(at::kCPU));
  download_tensor(between, from);
  upload_tensor(to, between);
}

}  // namespace tk::vulkan
