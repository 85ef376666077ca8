// Every kernel family and access mode of the CUDA sources: run on the host through the real
// planner, and compiled with NVRTC. Their GLSL is compiled for AMD.

#include <filesystem>

#include "amd_backend.h"
#include "calls.h"
#include "idle_backend.h"

namespace tk::test {
namespace {

using Dims = std::vector<int64_t>;
using Make = at::Tensor (*)(ScalarType);

struct Case {
  const char* name;
  const char* family;
  Make first;
  Make second = nullptr;  // of an add; without it, the case is a sum
  Dims dims;
};

at::Tensor cropped(c10::IntArrayRef sizes, ScalarType dtype, int64_t start, int64_t step = 1) {
  return random(sizes, dtype).slice(-1, start, sizes.back(), step);
}

const std::vector<Case>& cases() {
  // clang-format off
  static const std::vector<Case> kCases{
    {"dense", "map", [](auto t) { return random({9001}, t); }, [](auto t) { return random({9001}, t); }},
    {"misaligned", "map", [](auto t) { return cropped({9004}, t, 3); }, [](auto t) { return random({9001}, t); }},
    {"row_bias", "map", [](auto t) { return random({70, 96}, t); }, [](auto t) { return random({96}, t); }},
    {"odd_row_bias", "map", [](auto t) { return random({70, 101}, t); }, [](auto t) { return random({101}, t); }},
    {"planes", "map", [](auto t) { return random({3, 41, 49}, t); }, [](auto t) { return random({41, 1}, t); }},
    {"triples", "map", [](auto t) { return random({2001, 3}, t); }, [](auto t) { return random({3}, t); }},
    {"stepped", "map", [](auto t) { return cropped({70, 203}, t, 1, 2); }, [](auto t) { return cropped({70, 104}, t, 3); }},
    {"transposed", "tile", [](auto t) { return random({144, 160}, t); }, [](auto t) { return random({160, 144}, t).t(); }},
    {"odd_transposed", "tile", [](auto t) { return random({2, 101, 59}, t); }, [](auto t) { return random({2, 59, 101}, t).mT(); }},
    {"rows", "rows", [](auto t) { return random({37, 256}, t); }, nullptr, {1}},
    {"odd_rows", "rows", [](auto t) { return random({9, 1001}, t); }, nullptr, {1}},
    {"long_row", "rows", [](auto t) { return random({130003}, t); }, nullptr, {0}},
    {"around_channels", "rows", [](auto t) { return random({5, 7, 169}, t); }, nullptr, {0, 2}},
    {"cropped_rows", "rows", [](auto t) { return cropped({37, 67}, t, 3); }, nullptr, {1}},
    {"cropped_pairs", "rows", [](auto t) { return cropped({3001, 5}, t, 3); }, nullptr, {0, 1}},
    {"short_rows", "short_planes", [](auto t) { return random({601, 13}, t); }, nullptr, {1}},
    {"tiny_rows", "short_planes", [](auto t) { return random({3001, 3}, t); }, nullptr, {1}},
    {"small_planes", "short_planes", [](auto t) { return random({301, 7, 5}, t); }, nullptr, {1}},
    {"three_columns", "long_planes", [](auto t) { return random({90001, 3}, t); }, nullptr, {0}},
    {"many_planes", "long_planes", [](auto t) { return random({301, 67, 3}, t); }, nullptr, {1}},
    {"around_triples", "columns", [](auto t) { return random({201, 67, 3}, t); }, nullptr, {0, 2}},
    {"columns", "columns", [](auto t) { return random({901, 64}, t); }, nullptr, {0}},
    {"odd_columns", "columns", [](auto t) { return random({3, 41, 101}, t); }, nullptr, {1}},
    {"shallow_columns", "columns", [](auto t) { return random({5, 3, 301}, t); }, nullptr, {1}},
    {"cropped_columns", "columns", [](auto t) { return cropped({3001, 6}, t, 3); }, nullptr, {0}},
  };
  // clang-format on
  return kCases;
}

testing::AssertionResult runs(Backend& backend, const Case& c, ScalarType dtype) {
  if (c.second != nullptr) return agrees(backend, "add.Tensor", {c.first(dtype), c.second(dtype)});
  if (dtype == at::kByte)
    return agrees(backend, "sum.dim_IntList", {c.first(dtype), c.dims, false, at::kInt});
  // Whole numbers add up exactly, in ATen's order as in ours.
  return agrees(backend, "mean.dim", {c.first(dtype).mul_(4).round_(), c.dims}, /*ulps=*/1);
}

class KernelFamilies : public testing::TestWithParam<Case> {};

TEST_P(KernelFamilies, AgreeWithAtenAndCompileWithoutSpills) {
  HostBackend backend;
  for (const ScalarType dtype : {at::kByte, at::kHalf, at::kFloat, at::kDouble}) {
    SCOPED_TRACE(dtype);
    backend.sources.clear();
    EXPECT_TRUE(runs(backend, GetParam(), dtype));
    for (const Source& source : backend.sources) EXPECT_TRUE(compiles_without_spills(source, 90));
    if (dtype != at::kHalf) continue;
    EXPECT_TRUE(backend.sources.front().name.starts_with(c10::str("tk_", GetParam().family)))
        << backend.sources.front().name;
    for (const int architecture : {75, 100})
      EXPECT_TRUE(compiles_without_spills(backend.sources.front(), architecture));
  }
}

// Offsets are 32 bits wide. A far smaller limit shows the same cuts that tensors past 2 GiB get.
TEST_P(KernelFamilies, AreCutToFitTheirOffsets) {
  Limits limits = cuda::limits_for(1);
  limits.max_offset = 16384;
  HostBackend backend(limits);
  EXPECT_TRUE(runs(backend, GetParam(), at::kFloat));
}

TEST_P(KernelFamilies, CompileForAmdWithoutSpills) {
  const Case& c = GetParam();
  for (AmdBackend& backend : amd_backends()) {
    for (const ScalarType dtype : {at::kByte, at::kHalf, at::kFloat, at::kDouble}) {
      if (c.second != nullptr) {
        run_on(backend, overload_named("add.Tensor"), {c.first(dtype), c.second(dtype)});
      } else {
        run_on(backend, overload_named("sum.dim_IntList"), {c.first(dtype), c.dims});
      }
    }
    EXPECT_TRUE(backend.has_no_spills());
    EXPECT_TRUE(std::ranges::any_of(backend.compiled, [&](const AmdBackend::Compiled& kernel) {
      return kernel.source.name.starts_with(c10::str("tk_", c.family));
    }));
  }
}

INSTANTIATE_TEST_SUITE_P(Host, KernelFamilies, testing::ValuesIn(cases()),
                         [](const auto& info) { return info.param.name; });

// CUDA 13 dropped these GPUs, but PyTorch's builds for CUDA 12.6 run on them.
TEST(OldGpus, HaveEveryFamilyWithoutSpills) {
  if (!std::filesystem::exists(NVRTC_12)) GTEST_SKIP() << "`make test` installs " NVRTC_12;
  const cuda::Nvrtc nvrtc{cuda::open_library({NVRTC_12})};
  IdleBackend backend(1);
  for (const Case& c : cases()) std::ignore = runs(backend, c, at::kHalf);
  // What newer GPUs have instructions for, and the other compute types.
  for (const ScalarType dtype : {at::kBFloat16, at::kLong, at::kDouble, at::kComplexFloat}) {
    const at::Tensor x = random({9001}, dtype);
    run_on(backend, overload_named(x.is_complex() ? "mul.Tensor" : "maximum"), {x, x});
  }
  for (const ScalarType dtype : {at::kHalf, at::kFloat}) {  // these have PTX of their own
    const at::Tensor x = random({9001}, dtype);
    run_on(backend, overload_named("pow.Tensor_Tensor"), {x, x});
  }
  for (const Source& source : backend.sources) {
    for (const int architecture : {50, 60})
      EXPECT_TRUE(compiles_without_spills(source, architecture, nvrtc));
  }
}

TEST(MisalignedOutputs, AreStoredInVectorsAndLeaveTheirNeighboursAlone) {
  HostBackend backend;
  for (const Dims& sizes : {Dims{9004}, Dims{70, 104}, Dims{70, 101}, Dims{500, 13}}) {
    for (const ScalarType dtype : {at::kByte, at::kHalf, at::kDouble}) {
      const at::Tensor whole = random(sizes, dtype);
      const at::Tensor want = whole.clone();
      const at::Tensor other = random({sizes.back() - 3}, dtype);
      want.slice(-1, 3).add_(other);
      run_on(backend, overload_named("add_.Tensor"), {whole.slice(-1, 3), other});
      EXPECT_TRUE(matches(whole, want, 0)) << dtype << whole.sizes();
    }
  }
  for (const Source& source : backend.sources) {
    EXPECT_TRUE(source.constants.contains("SKEWED true"));
    EXPECT_TRUE(compiles_without_spills(source, 90));
  }
}

TEST(HostBackendDeathTest, CatchesAnOverrun) {
  HostBackend backend;
  const at::Tensor overhanging = random({1024}, at::kFloat);
  overhanging.unsafeGetTensorImpl()->set_sizes_contiguous({1028});
  EXPECT_DEATH(run_on(backend, overload_named("neg"), {overhanging}), "heap-buffer-overflow");
}

}  // namespace
}  // namespace tk::test
