#pragma once

#define VK_NO_PROTOTYPES            // the loader is opened at run time
#define VULKAN_HPP_NO_CONSTRUCTORS  // so that structs take designated initialisers
#include <vulkan/vulkan_raii.hpp>   // IWYU pragma: export
