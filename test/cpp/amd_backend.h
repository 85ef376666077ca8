#pragma once

#include <gtest/gtest.h>

#include <map>

#include "engine/backend.h"

namespace tk::test {

/// Compiles kernels to AMD's machine code with RADV's null device, which needs no GPU, and launches
/// nothing.
class AmdBackend final : public Backend {
 public:
  struct Compiled {
    Source source;
    std::map<std::string, uint64_t> statistics;  ///< The driver's, such as "VGPRs".
  };

  /// `chip` is a name for RADV_FORCE_FAMILY. Raises unless that is what the driver gives.
  explicit AmdBackend(const std::string& chip);
  ~AmdBackend() override;

  c10::Allocator& allocator() override;
  void* fault_record() override { return &fault_; }

  /// Whether something was compiled, and all of it keeps every value in a register.
  [[nodiscard]] testing::AssertionResult has_no_spills() const;

  std::vector<Compiled> compiled;

 private:
  struct Driver;

  explicit AmdBackend(std::unique_ptr<Driver> driver);
  std::unique_ptr<Kernel> compile(const Source& source) override;
  void launch(Kernel& /*kernel*/, const Launch& /*launch*/,
              std::span<const uint32_t> /*arguments*/) override {}

  std::unique_ptr<Driver> driver_;
  Fault fault_;
};

/// A recent discrete chip, an old one with no float16 arithmetic, and an integrated one.
inline std::array<AmdBackend, 3> amd_backends() {
  return {AmdBackend("navi21"), AmdBackend("polaris10"), AmdBackend("raven")};
}

}  // namespace tk::test
