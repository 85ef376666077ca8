#pragma once

#include <ATen/core/Tensor.h>

namespace tk::vulkan {

/// Marks `to` as lazily conjugated and negated where `from` is.
void copy_lazy_bits(const at::Tensor& to, const at::Tensor& from);

/// `to.copy_(from)` by way of the host, where at least one is a Vulkan tensor. Takes any strides,
/// dtypes and devices.
void copy_through_host(const at::Tensor& to, const at::Tensor& from);

}  // namespace tk::vulkan
