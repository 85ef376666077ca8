// Each reducer in each family that reduces: run on the host, and compiled with NVRTC and for AMD.

#include <ATen/ops/empty.h>

#include <random>

#include "amd_backend.h"
#include "calls.h"
#include "idle_backend.h"
#include "ops/call.h"

namespace tk::test {
namespace {

using Dims = std::vector<int64_t>;

struct Case {
  const char* name;
  Dims sizes;
  int64_t dim;
};

// Between them: a rank in an int64, two tallies in a stage, and those of two and of three parts.
std::vector<std::pair<std::string, c10::Stack>> calls_along(const Case& c) {
  const at::Tensor half = random(c.sizes, at::kHalf);
  const at::Tensor single = random(c.sizes, at::kFloat);
  return {{"max.dim", {half, c.dim}},
          {"aminmax", {single, c.dim}},
          {"_log_softmax", {single, c.dim, false}},
          {"var_mean.correction", {single, Dims{c.dim}}}};
}

class Reducers : public testing::TestWithParam<Case> {};

TEST_P(Reducers, AgreeWithAtenAndCompileWithoutSpills) {
  HostBackend backend;
  auto amds = amd_backends();
  AmdBackend& amd = amds.front();
  for (const auto& [name, arguments] : calls_along(GetParam())) {
    EXPECT_TRUE(agrees(backend, name, arguments, /*ulps=*/16));
    run_on(amd, overload_named(name), arguments);
  }
  for (const Source& source : backend.sources) EXPECT_TRUE(compiles_without_spills(source, 90));
  EXPECT_TRUE(amd.has_no_spills());
}

INSTANTIATE_TEST_SUITE_P(Host, Reducers,
                         testing::Values(Case{"rows", {9, 1001}, 1}, Case{"columns", {41, 101}, 0},
                                         Case{"short_planes", {601, 13}, 1},
                                         Case{"long_planes", {9001, 3}, 0}),
                         [](const auto& info) { return info.param.name; });

TEST(Norms, AreCutToFitTheirOffsets) {
  Limits limits = cuda::limits_for(1);
  limits.max_offset = 16384;
  HostBackend backend(limits);
  const at::Tensor x = random({2, 9001}, at::kFloat);
  const at::Tensor weight = random({9001}, at::kFloat);
  EXPECT_TRUE(agrees(backend, "native_layer_norm", {x, Dims{9001}, weight, weight, 1e-5}, 16));
  EXPECT_TRUE(agrees(backend, "argmin", {x, 1}));
}

size_t launches(IdleBackend& backend, const std::string& name, c10::Stack arguments) {
  const Overload& overload = overload_named(name);
  const auto call = describe(overload, with_defaults(overload, std::move(arguments)), c10::kMeta);
  call->raise_any_error();
  return Plan(call->programs, call->scratch_bytes, backend).launch_count();
}

TEST(Norms, AndTheirGradientsCompileWithoutSpills) {
  IdleBackend h100(132);
  const auto meta = [](c10::IntArrayRef sizes, ScalarType dtype) {
    return at::empty(sizes, at::TensorOptions(at::kMeta).dtype(dtype));
  };
  const c10::List<bool> all{true, true, true};
  for (const int64_t length : {1001, 4096}) {
    const at::Tensor x = meta({8192, length}, at::kBFloat16);
    const at::Tensor weight = meta({length}, at::kBFloat16);
    const at::Tensor per_row = meta({8192, 1}, at::kFloat);
    const at::Tensor per_column = meta({length}, at::kFloat);
    launches(h100, "_softmax", {x, 1, false});
    launches(h100, "_softmax_backward_data", {x, x, 1, at::kBFloat16});
    launches(h100, "native_layer_norm", {x, Dims{length}, weight, weight, 1e-5});
    launches(h100, "native_layer_norm_backward",
             {x, x, Dims{length}, per_row, per_row, weight, weight, all});
    launches(h100, "native_batch_norm", {x, weight, weight, weight, weight, true, 0.1, 1e-5});
    launches(h100, "native_batch_norm_backward",
             {x, x, weight, weight, weight, per_column, per_column, true, 1e-5, all});
  }
  for (const Source& source : h100.sources) EXPECT_TRUE(compiles_without_spills(source, 90));
}

TEST(Norms, TakeOneLaunchForRowsThatFitAndNeverMoreThanThree) {
  IdleBackend h100(132);
  std::mt19937 chance(0);  // NOLINT(*-random-generator-seed): the same shapes at every run
  const auto size = [&](int bits) {
    return 2 + static_cast<int64_t>(chance() % (1U << (1 + (chance() % bits))));
  };
  const c10::IValue none;
  for (int trial = 0; trial < 300; ++trial) {
    const Dims sizes{size(9), 2 * size(8), size(trial % 2 == 0 ? 6 : 17)};
    if (sizes[0] * sizes[1] * sizes[2] > int64_t{1} << 29) continue;
    const auto options =
        at::TensorOptions(at::kMeta).dtype(trial % 3 == 0 ? at::kHalf : at::kFloat);
    const at::Tensor x = at::empty(sizes, options);
    const at::Tensor last = at::empty({sizes[0], sizes[2], sizes[1]}, options).mT();
    SCOPED_TRACE(x.sizes());
    const size_t along_rows = sizes[2] <= 8192 ? 1 : 3;
    EXPECT_LE(launches(h100, "_softmax", {x, 2, false}), along_rows);
    EXPECT_LE(launches(h100, "native_layer_norm", {x, Dims{sizes[2]}, none, none, 1e-5}),
              along_rows);
    EXPECT_LE(launches(h100, "rms_norm", {x, Dims{sizes[2]}}), along_rows);
    for (const at::Tensor& input : {x, last}) {
      EXPECT_LE(launches(h100, "_log_softmax", {input, 1, false}), 3);
      EXPECT_LE(launches(h100, "group_norm", {input, 2}), 3);
      EXPECT_LE(
          launches(h100, "native_batch_norm", {input, none, none, none, none, true, 0.1, 1e-5}), 3);
    }
  }
}

}  // namespace
}  // namespace tk::test
