#pragma once

namespace tk::vulkan {

/// Has `prepare` run before a device is first used. Threads that arrive together each run it.
void before_first_use(void (*prepare)());

/// Runs that function, unless it has already returned once.
void prepare_for_use();

/// Whether prepare_for_use() has been called.
bool is_in_use();

}  // namespace tk::vulkan
