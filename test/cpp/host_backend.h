#pragma once

#include "cuda/backend.h"
#include "engine/fault.h"

namespace tk::test {

/// Runs the CUDA sources on CPU tensors, under the address and alignment sanitizers. Only the step
/// that compiles and launches differs from CUDA's back end.
class HostBackend final : public Backend {
 public:
  explicit HostBackend(const Limits& limits = cuda::limits_for(1)) : Backend(limits) {}

  /// Rounds up to whole vectors, as far as kernels may read, and no further.
  c10::Allocator& allocator() override;

  void* fault_record() override { return &fault_; }
  /// Raises any Fault that a kernel has left, once.
  void raise_any_fault() { raise_any(std::exchange(fault_, {})); }

  /// What has been compiled.
  std::vector<Source> sources;

 private:
  std::unique_ptr<Kernel> compile(const Source& source) override;
  void launch(Kernel& kernel, const Launch& launch, std::span<const uint32_t> arguments) override;

  alignas(kVectorBytes) Fault fault_;
};

}  // namespace tk::test
