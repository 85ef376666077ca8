// The families that scan and sort: run on the host through the real planner, and compiled with
// NVRTC and for AMD.

#include <ATen/ops/empty.h>

#include "amd_backend.h"
#include "calls.h"
#include "idle_backend.h"

namespace tk::test {
namespace {

struct Case {
  const char* name;
  const char* overload;
  c10::Stack (*arguments)();
  const char* family;  // of its last kernel
  const char* chip;    // AMD's take turns, since these kernels are slow to compile
};

// Whole numbers, which add up exactly in any order.
at::Tensor whole(c10::IntArrayRef sizes, ScalarType dtype) { return random(sizes, dtype).round_(); }

const std::vector<Case>& cases() {
  using S = c10::Stack;
  // clang-format off
  static const std::vector<Case> kCases{
    {"short_scans", "cumsum", [] { return S{whole({301, 13}, at::kHalf), 1}; }, "scan", "navi21"},
    {"long_scan", "cumsum", [] { return S{random({20001}, at::kInt), 0}; }, "scan", "polaris10"},
    {"column_scans", "cumsum", [] { return S{whole({2501, 37}, at::kDouble), 0}; }, "scan", "raven"},
    {"nonzero", "nonzero_static", [] { return S{random({3, 3001}, at::kBool).t(), 4000}; }, "map", "navi21"},
    {"short_sorts", "sort.stable", [] { return S{random({13, 301}, at::kHalf), true, 0, true}; }, "sort", "polaris10"},
    {"long_sort", "sort.stable", [] { return S{random({4501}, at::kFloat), true}; }, "merge", "raven"},
    {"wide_keys", "sort.stable", [] { return S{random({2, 2101}, at::kDouble), true}; }, "merge", "navi21"},
    {"top_few", "topk", [] { return S{random({2, 4105}, at::kFloat), 20}; }, "sort", "polaris10"},
  };
  // clang-format on
  return kCases;
}

class ScansAndSorts : public testing::TestWithParam<Case> {};

TEST_P(ScansAndSorts, AgreeWithAtenAndCompileWithoutSpills) {
  HostBackend backend(cuda::limits_for(4));
  EXPECT_TRUE(agrees(backend, GetParam().overload, GetParam().arguments()));
  for (const Source& source : backend.sources) EXPECT_TRUE(compiles_without_spills(source, 90));
  EXPECT_TRUE(backend.sources.back().name.starts_with(c10::str("tk_", GetParam().family)))
      << backend.sources.back().name;
}

// The least that Vulkan promises, and limits so small that they show the cuts of 2^31 elements.
TEST_P(ScansAndSorts, AreCutOnAPoorDevice) {
  HostBackend backend({.threads = 128, .max_turns = 2, .max_offset = 32768, .max_work = 1 << 20});
  EXPECT_TRUE(agrees(backend, GetParam().overload, GetParam().arguments()));
}

TEST_P(ScansAndSorts, CompileForAmdWithoutSpills) {
  AmdBackend backend(GetParam().chip);
  run_on(backend, overload_named(GetParam().overload), GetParam().arguments());
  EXPECT_TRUE(backend.has_no_spills());
}

INSTANTIATE_TEST_SUITE_P(Host, ScansAndSorts, testing::ValuesIn(cases()),
                         [](const auto& info) { return info.param.name; });

// Its memory is never touched.
at::Tensor outline(c10::IntArrayRef sizes) { return at::empty(sizes, at::kFloat); }

TEST(ScansAndSortsOnAnH100, TakeFewLaunches) {
  const auto launches = [](const std::string& overload, const c10::Stack& arguments) {
    IdleBackend backend(132);
    run_on(backend, overload_named(overload), arguments);
    return backend.work.size();
  };
  EXPECT_EQ(launches("cumsum", {outline({4096, 4097}), 1}), 1);
  EXPECT_EQ(launches("cumsum", {outline({1 << 24}), 0}), 3);
  EXPECT_EQ(launches("sort.stable", {outline({4096, 2048}), true}), 1);
  EXPECT_EQ(launches("sort.stable", {outline({1 << 20}), true}), 10);
  EXPECT_EQ(launches("topk", {outline({8, 150000}), 50}), 3);
}

TEST(LongScans, AreCutBetweenRowsBeforeAlongThem) {
  IdleBackend backend(Limits{.max_offset = 1 << 16, .max_work = 1 << 20});
  run_on(backend, overload_named("cumsum"), {outline({8, 1 << 14}), 1});
  EXPECT_EQ(backend.work.size(), 8);
}

TEST(LongSorts, AreLaunchedInPartsThatFitASubmission) {
  IdleBackend backend(Limits{.max_work = 1 << 28});
  run_on(backend, overload_named("sort.stable"), {outline({1 << 21}), true});
  EXPECT_LE(std::ranges::max(backend.work), backend.limits().max_work);
}

}  // namespace
}  // namespace tk::test
