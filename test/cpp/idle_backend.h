#pragma once

#include <c10/core/CPUAllocator.h>

#include "cuda/backend.h"

namespace tk::test {

struct CountingAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    total += bytes;
    return c10::GetCPUAllocator()->allocate(bytes);
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  size_t total = 0;
};

/// Compiles and launches nothing.
class IdleBackend final : public Backend {
 public:
  explicit IdleBackend(const Limits& limits) : Backend(limits) {}
  explicit IdleBackend(int multiprocessors) : Backend(cuda::limits_for(multiprocessors)) {}

  c10::Allocator& allocator() override { return memory; }
  void* fault_record() override { return this; }  // no kernel runs, so none stores there

  CountingAllocator memory;
  std::vector<Source> sources;
  std::vector<int64_t> work;  ///< Of each launch.

 private:
  std::unique_ptr<Kernel> compile(const Source& source) override {
    sources.push_back(source);
    return std::make_unique<Kernel>();
  }

  void launch(Kernel& /*kernel*/, const Launch& launch,
              std::span<const uint32_t> /*arguments*/) override {
    work.push_back(launch.work);
  }
};

}  // namespace tk::test
