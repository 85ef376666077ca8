#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "engine/program.h"

namespace tk {

/// The tensor's strides, in elements, once it is broadcast to `sizes`.
DimVector broadcast_strides(const at::Tensor& tensor, c10::IntArrayRef sizes);

/// The strides that PyTorch gives the result of an elementwise operator on `inputs`.
/// `beside_number` says that a number takes part too, which PyTorch counts as a 0-dim tensor.
DimVector result_strides(std::span<const at::Tensor* const> inputs, c10::IntArrayRef sizes,
                         bool beside_number);

/// The strides of `torch.empty_like(tensor, memory_format=format)`.
DimVector strides_like(const at::Tensor& tensor, c10::MemoryFormat format);

/// Those of a dense tensor in a format other than Preserve.
DimVector strides_in(c10::MemoryFormat format, c10::IntArrayRef sizes);

}  // namespace tk
