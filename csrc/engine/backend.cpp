#include "engine/backend.h"

namespace tk {

const Kernel& Backend::kernel(const Program& program, const Variant& variant,
                              size_t argument_bytes) {
  std::string key = source_key(program, variant);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = kernels_.find(key); found != kernels_.end()) return *found->second;
  }
  // Unlocked, so that other threads keep running. If two compile the same kernel, the first stays.
  auto compiled = compile(generate_source(program, variant, argument_bytes));
  const std::scoped_lock lock(mutex_);
  return *kernels_.try_emplace(std::move(key), std::move(compiled)).first->second;
}

size_t Backend::kernel_count() const {
  const std::scoped_lock lock(mutex_);
  return kernels_.size();
}

}  // namespace tk
