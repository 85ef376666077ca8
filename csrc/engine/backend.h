#pragma once

#include <c10/core/Allocator.h>

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "engine/launch.h"
#include "engine/source.h"

namespace tk {

/// A compiled kernel. Each back end has its own kind.
class Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;
};

/// One device's way to compile and launch kernels. Thread-safe.
class Backend {
 public:
  explicit Backend(const Limits& limits) : limits_(limits) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// Compiles on first use. The kernel lives as long as the back end.
  const Kernel& kernel(const Program& program, const Variant& variant, size_t argument_bytes);

  [[nodiscard]] size_t kernel_count() const;

  /// Queues a launch, whose `arguments` now start with its addresses. Does not wait.
  virtual void launch(const Launch& launch, std::span<const uint32_t> arguments) = 0;

  /// Memory from here may be freed as soon as the work that uses it is queued.
  virtual c10::Allocator& allocator() = 0;

 private:
  virtual std::unique_ptr<Kernel> compile(const Source& source) = 0;

  Limits limits_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::unique_ptr<Kernel>> kernels_;
};

}  // namespace tk
