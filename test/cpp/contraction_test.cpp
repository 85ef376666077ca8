// Contractions and windows: run on the host, whole and cut into pieces, and compiled for NVIDIA and
// AMD.

#include <ATen/ops/empty.h>

#include "amd_backend.h"
#include "calls.h"
#include "idle_backend.h"

namespace tk::test {
namespace {

using Dims = std::vector<int64_t>;

struct Case {
  const char* name;
  const char* overload;
  c10::Stack (*arguments)();
};

// Small whole numbers add up exactly, in ATen's order as in ours.
at::Tensor whole(c10::IntArrayRef sizes, ScalarType dtype = at::kFloat) {
  return random(sizes, dtype).round_();
}

c10::Stack convolution(c10::IntArrayRef input, c10::IntArrayRef weight, int64_t stride,
                       bool transposed, int64_t groups) {
  return {whole(input), whole(weight), c10::IValue(), Dims{stride}, Dims{1},
          Dims{1},      transposed,    Dims{0},       groups};
}

const std::vector<Case>& cases() {
  using c10::Stack;
  // clang-format off
  static const std::vector<Case> kCases{
    {"vectors", "addmm", [] { return Stack{whole({128}), whole({128, 40}), whole({40, 128})}; }},
    {"odd_halves", "mm", [] { return Stack{whole({37, 67}, at::kHalf).t(), whole({71, 37}, at::kHalf).t()}; }},
    {"doubles", "bmm", [] { return Stack{whole({2, 33, 9}, at::kDouble), whole({2, 9, 35}, at::kDouble)}; }},
    {"padded", "convolution", [] { return convolution({2, 5, 23, 21}, {20, 5, 3, 3}, 1, false, 1); }},
    {"transposed", "convolution", [] { return convolution({2, 6, 301}, {6, 9, 4}, 2, true, 1); }},
    {"depthwise", "convolution", [] { return convolution({2, 6, 23, 21}, {6, 1, 3, 3}, 1, false, 6); }},
  };
  // clang-format on
  return kCases;
}

class Contractions : public testing::TestWithParam<Case> {};

TEST_P(Contractions, AgreeWithAtenWholeAndCut) {
  const Case& c = GetParam();
  Limits limits = cuda::limits_for(1);
  limits.unrolls = false;
  HostBackend backend(limits);
  EXPECT_TRUE(agrees(backend, c.overload, c.arguments()));
  EXPECT_TRUE(backend.sources.front().name.contains(
      c.name == std::string("depthwise") ? "window" : "contraction"));
  limits.max_offset = 16384;
  HostBackend cutting(limits);
  EXPECT_TRUE(agrees(cutting, c.overload, c.arguments()));
}

INSTANTIATE_TEST_SUITE_P(Host, Contractions, testing::ValuesIn(cases()),
                         [](const auto& info) { return info.param.name; });

TEST(ContractionOfFewResults, IsSplitAlongItsDepth) {
  Limits limits = cuda::limits_for(132);
  limits.unrolls = false;
  HostBackend backend(limits);
  EXPECT_TRUE(agrees(backend, "mm", {whole({20, 1001}), whole({1001, 24})}));
  EXPECT_EQ(backend.sources.size(), 2);
}

TEST(VastContraction, IsCutIntoBoundedLaunchesWithLittleScratch) {
  Limits limits = cuda::limits_for(16);
  limits.max_work = int64_t{1} << 32;
  for (const auto& [side, depth] : {std::pair(8192, 4096), std::pair(64, 1 << 26)}) {
    IdleBackend backend(limits);
    const at::Tensor factor = at::empty({depth}).expand({side, depth});
    run_on(backend, overload_named("mm"), {factor, factor.t()});
    EXPECT_LE(std::ranges::max(backend.work), limits.max_work);
    EXPECT_LE(backend.memory.total, (int64_t{side} * side * sizeof(float)) + (64 << 20));
  }
}

TEST(ContractionsOnGpus, CompileWithoutSpills) {
  AmdBackend backend("navi21");
  for (const Case& c : cases()) run_on(backend, overload_named(c.overload), c.arguments());
  EXPECT_TRUE(backend.has_no_spills());
  EXPECT_TRUE(compiles_without_spills(backend.compiled.front().source, 90));
}

}  // namespace
}  // namespace tk::test
