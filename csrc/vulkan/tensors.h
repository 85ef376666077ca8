#pragma once

#include <c10/core/Storage.h>

namespace tk::vulkan {

/// Moves it to new memory of that size, with as many of its bytes as fit.
void resize_storage(const c10::Storage& storage, size_t bytes);

}  // namespace tk::vulkan
