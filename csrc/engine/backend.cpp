#include "engine/backend.h"

#include <c10/util/env.h>

#include <algorithm>
#include <charconv>

#include "engine/memo.h"

namespace tk {

/// What the cache and the plans share. A plan may outlast `compiled` by any length of time.
struct CachedKernel {
  explicit CachedKernel(Source source) : source(std::move(source)) {}

  const Source source;
  std::mutex mutex;
  std::shared_ptr<Kernel> compiled;
  size_t last_use = 0;  // the count of compiles, since only a compile makes the cache drop anything
};

size_t Backend::default_capacity() {
  // Room for a working set of many hundreds. On lavapipe, whose kernels are large, this is 0.6 GB.
  size_t capacity = 1024;
  const std::string chosen = c10::utils::get_env("TK_CACHE_KERNELS").value_or("");
  if (chosen.empty()) return capacity;
  const char* const end = std::to_address(chosen.end());
  const auto [stop, error] = std::from_chars(chosen.data(), end, capacity);
  TORCH_CHECK_VALUE(error == std::errc() && stop == end && capacity > 0,
                    "TK_CACHE_KERNELS must be a positive whole number, and is '", chosen, "'");
  return capacity;
}

std::shared_ptr<CachedKernel> Backend::kernel(Recipe recipe) {
  std::shared_ptr<CachedKernel> cached = find_or_add(std::move(recipe));
  compiled(*cached);  // now, so that a plan fails before any of it has run
  return cached;
}

void Backend::run(const Launch& launch, std::span<const uint32_t> arguments) {
  this->launch(*compiled(*launch.kernel), launch, arguments);
}

std::shared_ptr<CachedKernel> Backend::find_or_add(Recipe recipe) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = kernels_.find(recipe); found != kernels_.end()) {
    TORCH_INTERNAL_ASSERT(!checks_caches() || found->second->source == generate_source(recipe),
                          "the kernel cache gave the wrong kernel, ", found->second->source.name);
    return found->second;
  }
  auto cached = std::make_shared<CachedKernel>(generate_source(recipe));
  kernels_.emplace(std::move(recipe), cached);
  return cached;
}

std::shared_ptr<Kernel> Backend::compiled(CachedKernel& cached) {
  std::unique_lock lock(cached.mutex);
  cached.last_use = compiles_;
  if (cached.compiled) return cached.compiled;
  // Unlocked, so that other threads keep running. If two compile the same kernel, the first stays.
  lock.unlock();
  std::shared_ptr<Kernel> fresh = compile(cached.source);
  lock.lock();
  cached.last_use = ++compiles_;
  if (cached.compiled) return cached.compiled;
  cached.compiled = fresh;
  lock.unlock();
  trim();
  return fresh;
}

// It looks at every entry, which is nothing beside the compile that led here.
void Backend::trim() {
  std::vector<std::shared_ptr<Kernel>> dropped;  // outlives the lock: a driver may take its time
  const std::scoped_lock lock(mutex_);
  std::vector<std::pair<size_t, CachedKernel*>> droppable;
  std::erase_if(kernels_, [&](const auto& entry) {
    const std::shared_ptr<CachedKernel>& cached = entry.second;
    const std::scoped_lock its_lock(cached->mutex);
    if (cached->compiled && !cached->compiled->is_permanent())
      droppable.emplace_back(cached->last_use, cached.get());
    return !cached->compiled && cached.use_count() == 1;
  });
  if (droppable.size() <= capacity_) return;
  std::ranges::sort(droppable, std::greater());
  for (const auto& [last_use, cached] : std::span(droppable).subspan(capacity_)) {
    const std::scoped_lock its_lock(cached->mutex);
    dropped.push_back(std::move(cached->compiled));
  }
}

}  // namespace tk
