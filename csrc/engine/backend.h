#pragma once

#include <c10/core/Allocator.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "engine/launch.h"
#include "engine/source.h"

namespace tk {

/// A compiled kernel. Each back end has its own kind. It may be destroyed on any thread, and while
/// its launches are still queued.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// Whether it has to stay on the device for good, so that dropping it would free nothing.
  [[nodiscard]] virtual bool is_permanent() const { return false; }
};

/// One device's way to compile and launch kernels. Thread-safe.
class Backend {
 public:
  /// TK_CACHE_KERNELS, or else a default.
  static size_t default_capacity();

  /// Beyond `capacity` kernels, the one that has gone longest without a launch is dropped.
  explicit Backend(const Limits& limits, size_t capacity = default_capacity())
      : limits_(limits), capacity_(capacity) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// Compiles on first use. Holding the result holds only the source, and not what was compiled.
  std::shared_ptr<CachedKernel> kernel(Recipe recipe);

  /// How many times a kernel has been compiled.
  [[nodiscard]] size_t kernel_count() const { return compiles_; }

  /// Queues a launch, whose `arguments` now start with its addresses. Does not wait. If its kernel
  /// has been dropped, it is compiled again.
  void run(const Launch& launch, std::span<const uint32_t> arguments);

  /// False if the device lacks one of the program's dtypes. Planning it then raises, with the
  /// cause.
  [[nodiscard]] virtual bool can_compute(const Program& /*program*/) const { return true; }

  /// The address of the Fault that a kernel leaves when it meets a bad index. The back end raises
  /// it no later than the next read of a value. Null if it cannot, and so runs no program that
  /// checks.
  virtual void* fault_record() { return nullptr; }

  /// Memory from here may be freed as soon as the work that uses it is queued.
  virtual c10::Allocator& allocator() = 0;

 private:
  virtual std::unique_ptr<Kernel> compile(const Source& source) = 0;
  virtual void launch(Kernel& kernel, const Launch& launch,
                      std::span<const uint32_t> arguments) = 0;

  std::shared_ptr<CachedKernel> find_or_add(Recipe recipe);
  std::shared_ptr<Kernel> compiled(CachedKernel& cached);
  void trim();

  Limits limits_;
  size_t capacity_;
  std::atomic<size_t> compiles_ = 0;
  std::mutex mutex_;  // taken before any CachedKernel's
  std::unordered_map<Recipe, std::shared_ptr<CachedKernel>, Recipe::Hash> kernels_;
};

}  // namespace tk
