#include "vulkan/first_use.h"

#include <atomic>

namespace tk::vulkan {
namespace {

// No lock is held while it runs, because it takes Python's.
std::atomic<void (*)()> pending = nullptr;

}  // namespace

void before_first_use(void (*prepare)()) { pending = prepare; }

void prepare_for_use() {
  if (auto* const prepare = pending.load()) {
    prepare();
    pending = nullptr;
  }
}

}  // namespace tk::vulkan
