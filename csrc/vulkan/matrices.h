#pragma once

// VK_KHR_cooperative_matrix, which the headers and the compiler of Debian 12 predate.

#include <vector>

#include "engine/schedule.h"
#include "vulkan/hpp.h"

namespace tk::vulkan {

/// Sets the limits' matrix shapes, where the device has any. Their subgroup must be set.
void find_matrices(const vk::raii::Instance& instance, const vk::raii::PhysicalDevice& device,
                   Limits& limits);

/// The extensions and features that a device needs to use those shapes.
class MatrixFeatures {
 public:
  explicit MatrixFeatures(const Limits& limits);
  MatrixFeatures(const MatrixFeatures&) = delete;
  MatrixFeatures& operator=(const MatrixFeatures&) = delete;

  /// Adds them to `info`, which then points into this object.
  void enable(vk::DeviceCreateInfo& info);

  /// The layout of both extensions' feature structs.
  struct Switches {
    int32_t type = 0;
    const void* next = nullptr;
    std::array<VkBool32, 3> on{};
  };

 private:
  std::vector<const char*> extensions_;
  std::vector<Switches> switches_;
};

/// Turns the ScalarType that glsl/matrices.glsl gives as each matrix's component into a type.
void resolve_matrix_types(std::vector<uint32_t>& code);

}  // namespace tk::vulkan
