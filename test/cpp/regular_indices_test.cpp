// The index node, and loads and stores at computed addresses: run on the host, whole and cut into
// pieces, and compiled for NVIDIA and AMD.

#include <ATen/ops/arange.h>

#include "amd_backend.h"
#include "calls.h"

namespace tk::test {
namespace {

using Dims = std::vector<int64_t>;

struct Case {
  const char* name;
  const char* overload;
  c10::Stack (*arguments)();
  double ulps = 0;
};

at::Tensor floats(c10::IntArrayRef sizes) { return random(sizes, at::kFloat); }
at::Tensor labels(c10::IntArrayRef sizes) { return random(sizes, at::kLong); }

// Whole numbers add up exactly, in ATen's order as in ours.
at::Tensor whole(c10::IntArrayRef sizes) { return floats(sizes).mul_(4).round_(); }

const std::vector<Case>& cases() {
  using c10::Stack;
  // clang-format off
  static const std::vector<Case> kCases{
    {"tril", "tril", [] { return Stack{random({3, 59, 104}, at::kHalf).slice(-1, 3), 7}; }},
    {"triu_of_tiles", "triu", [] { return Stack{floats({144, 160}).t(), -7}; }},
    {"flip", "flip", [] { return Stack{random({5, 41, 101}, at::kByte), Dims{0, 2}}; }},
    {"reflection_backward", "reflection_pad2d_backward", [] { return Stack{whole({3, 50, 61}), floats({3, 31, 63}), Dims{-4, 2, 10, 9}}; }},
    {"trilinear", "upsample_trilinear3d", [] { return Stack{floats({1, 3, 5, 6, 7}), Dims{10, 12, 28}, false}; }, 8},
    {"bicubic", "upsample_bicubic2d", [] { return Stack{floats({2, 3, 16, 24}), Dims{64, 48}, false}; }, 8},
    {"bicubic_backward", "upsample_bicubic2d_backward", [] { return Stack{floats({2, 3, 64, 48}), Dims{64, 48}, Dims{2, 3, 16, 96}, false}; }, 32},
    {"col2im", "col2im", [] { return Stack{whole({3, 18, 920}), Dims{40, 45}, Dims{3, 3}, Dims{1, 1}, Dims{1, 1}, Dims{1, 2}}; }},
    {"max_pool", "max_pool2d_with_indices", [] { return Stack{whole({3, 5, 41, 50}), Dims{3, 3}, Dims{2, 2}, Dims{1, 1}}; }},
    {"max_pool_5x5", "max_pool2d_with_indices", [] { return Stack{whole({3, 5, 21, 20}), Dims{5, 5}, Dims{1, 1}, Dims{2, 2}}; }},
    {"max_pool_2x2", "max_pool2d_with_indices", [] { return Stack{random({3, 8, 41, 51}, at::kHalf), Dims{2, 2}}; }},
    {"adaptive_average", "_adaptive_avg_pool2d", [] { return Stack{whole({3, 5, 41, 50}), Dims{6, 6}}; }, 2},
    {"nll", "nll_loss_forward", [] { return Stack{whole({2100, 100}), labels({2100}), whole({100}), 2, 7}; }},
    {"nll_backward", "nll_loss_backward", [] { return Stack{whole({301}), floats({301, 100}), labels({301}), whole({100}), 0, 7, floats({})}; }},
  };
  // clang-format on
  return kCases;
}

class RegularIndices : public testing::TestWithParam<Case> {};

// A small limit on offsets shows the cuts that tensors past 2 GiB get. The pieces keep their
// indices, and may load from the whole of a table.
TEST_P(RegularIndices, AgreeWithAtenWholeAndCut) {
  const Case& c = GetParam();
  Limits limits = cuda::limits_for(1);
  HostBackend backend(limits);
  EXPECT_TRUE(agrees(backend, c.overload, c.arguments(), c.ulps));
  for (const Source& source : backend.sources) EXPECT_TRUE(compiles_without_spills(source, 90));
  limits.max_offset = 16384;
  HostBackend cutting(limits);
  EXPECT_TRUE(agrees(cutting, c.overload, c.arguments(), c.ulps));
}

INSTANTIATE_TEST_SUITE_P(Host, RegularIndices, testing::ValuesIn(cases()),
                         [](const auto& info) { return info.param.name; });

TEST(IndexNode, CountsOnAcrossCutsWithNoInput) {
  Limits limits = cuda::limits_for(1);
  limits.max_offset = 16384;
  HostBackend backend(limits);
  const at::Tensor out = random({9003}, at::kLong).slice(0, 1);
  run_on(backend, overload_named("arange.start_out"), {-5, 27000, 3, out});
  EXPECT_TRUE(matches(out, at::arange(-5, 27000, 3), 0));
  for (const Source& source : backend.sources) EXPECT_TRUE(compiles_without_spills(source, 90));
}

// One chip, since Mesa takes up to a second for each of these kernels.
TEST(RegularIndicesOnAmd, CompileWithoutSpills) {
  AmdBackend backend("navi21");
  for (const Case& c : cases()) run_on(backend, overload_named(c.overload), c.arguments());
  EXPECT_TRUE(backend.has_no_spills());
}

}  // namespace
}  // namespace tk::test
