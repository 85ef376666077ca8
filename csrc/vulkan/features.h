#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "engine/schedule.h"

namespace tk::vulkan {

/// What a physical device is, and what it offers beyond Vulkan 1.2's guarantees.
struct Features {
  /// The execution modes that the device can keep for one width of float.
  struct FloatControls {
    bool preserves_specials = false;
    bool preserves_denormals = false;
    bool rounds_to_even = false;
  };

  std::string name;
  std::string driver;
  std::string kind;  ///< "discrete", "integrated", "virtual", "other" or "software".

  bool int64 = false;
  bool float64 = false;
  bool float16 = false;
  bool narrow_storage = false;      ///< Loads and stores of 8 and 16 bits.
  bool fuses_multiply_add = false;  ///< Vulkan does not say, so this is known by vendor.
  bool cancels_terms = false;       ///< Its compiler may take a - a for 0, even if a is infinite.
  bool chooses_subgroup = false;    ///< Each pipeline has to ask for the size in `limits`.
  FloatControls controls16;
  FloatControls controls32;
  FloatControls controls64;

  Limits limits;
  uint32_t push_bytes = 0;
  uint32_t max_groups = 0;  ///< Along x.
  uint64_t max_allocation = 0;
  uint64_t total_memory = 0;  ///< Of the heap that holds tensors.
};

}  // namespace tk::vulkan
