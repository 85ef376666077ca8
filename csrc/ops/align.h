#pragma once

#include <ATen/core/Tensor.h>

namespace tk {

/// A view of `other` with the rank of `self`, whose dims line up with `self`'s from `axis` on.
at::Tensor align_dims(const at::Tensor& other, const at::Tensor& self, int64_t axis);

}  // namespace tk
