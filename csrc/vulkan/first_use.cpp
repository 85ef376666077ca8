#include "vulkan/first_use.h"

#include <atomic>

namespace tk::vulkan {
namespace {

// No lock is held while it runs, because it takes Python's.
std::atomic<void (*)()> pending = nullptr;

std::atomic<bool> in_use = false;

}  // namespace

void before_first_use(void (*prepare)()) { pending = prepare; }

bool is_in_use() { return in_use; }

void prepare_for_use() {
  if (!in_use) in_use = true;
  if (auto* const prepare = pending.load()) {
    prepare();
    pending = nullptr;
  }
}

}  // namespace tk::vulkan
