#pragma once

#include "engine/source.h"
#include "vulkan/features.h"

namespace tk::vulkan {

/// The kernel as SPIR-V, from the disk cache if it is there. Raises if it needs a feature that the
/// device lacks.
std::vector<uint32_t> compile_shader(const Source& source, const Features& features);

/// Whether a kernel's arguments travel as push constants, rather than in a uniform buffer.
inline bool pushes_arguments(size_t argument_bytes, const Features& features) {
  return argument_bytes <= features.push_bytes;
}

}  // namespace tk::vulkan
