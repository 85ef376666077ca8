#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tk::test {

/// The SPIR-V module, with its divisions, roots, powers and logarithms as wrong as Vulkan allows.
std::vector<uint32_t> loosen(std::span<const uint32_t> module);

}  // namespace tk::test
