#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <unordered_map>

namespace tk::vulkan {

/// CPU copies of some Vulkan tensors, which an operator cannot tell from the originals: they have
/// the same strides, and share memory where those do.
///
///     a device's storage   . . . . a a a . . . b . b . b . . . .
///     its stretch                 [a a a ? ? ? b ? b ? b]          ? need not be copied
class Mirror {
 public:
  explicit Mirror(std::span<const at::Tensor> tensors);

  /// The copy of one of the tensors.
  [[nodiscard]] const at::Tensor& on_host(const at::Tensor& tensor) const;

  /// Gives one of the tensors the values and the shape that its copy now has.
  void write_back(const at::Tensor& tensor) const;

  /// Copies all of a CPU storage to `device`, so that the results that share it share the copy.
  void share(const c10::Storage& storage, c10::Device device);

  /// What stands for a CPU tensor on `device`: the original of a copy, the same view of an
  /// original, or else a new tensor.
  [[nodiscard]] at::Tensor on_device(const at::Tensor& result, c10::Device device) const;

 private:
  /// The part of one storage that the tensors span.
  struct Stretch {
    c10::Storage on_device;
    c10::Storage on_host;
    int64_t start = std::numeric_limits<int64_t>::max();  ///< In bytes, as is `end`.
    int64_t end = 0;
  };

  [[nodiscard]] at::Tensor download_copy(const at::Tensor& tensor) const;

  std::unordered_map<const c10::StorageImpl*, Stretch> stretches_;
  std::unordered_map<const c10::TensorImpl*, at::Tensor> copies_;
  std::unordered_map<const c10::TensorImpl*, at::Tensor> originals_;
};

}  // namespace tk::vulkan
