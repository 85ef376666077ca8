// Fused chains through the CUDA sources, on the host.

#include "calls.h"
#include "fuse/deferred.h"
#include "fuse/recording.h"

namespace tk::test {
namespace {

using Apply = std::function<at::Tensor(const std::string&, c10::Stack)>;
using Chain = at::Tensor (*)(const Apply&, const at::Tensor&);

HostBackend& backend() {
  static HostBackend host;
  return host;
}

Log expect_same_when_fused(Chain chain, const at::Tensor& input, double ulps) {
  const auto recording = Recording::make([](c10::Device) -> Backend* { return &backend(); });
  Log log;
  recording->log_to(&log);
  const Apply record = [&](const std::string& name, c10::Stack arguments) {
    c10::Stack stack = with_defaults(overload_named(name), std::move(arguments));
    EXPECT_TRUE(recording->record(describe(overload_named(name), stack, c10::kCPU), stack));
    return stack.back().toTensor();
  };
  const at::Tensor fused = chain(record, input);
  backend().sources.clear();
  recording->flush();
  for (const Source& source : backend().sources) EXPECT_TRUE(compiles_without_spills(source, 90));
  const Apply run = [](const std::string& name, c10::Stack arguments) {
    return run_on(backend(), overload_named(name), std::move(arguments));
  };
  EXPECT_TRUE(matches(fused, chain(run, input), ulps));
  return log;
}

at::Tensor hardswish(const Apply& f, const at::Tensor& x) {
  return f("mul.Scalar",
           {f("mul.Tensor", {x, f("clamp", {f("add.Scalar", {x, 3}), 0, 6})}), 1.0 / 6});
}

at::Tensor standardise(const Apply& f, const at::Tensor& x) {
  const std::vector<int64_t> last{-1};
  const at::Tensor centred = f("sub.Tensor", {x, f("mean.dim", {x, last, true})});
  return f(
      "mul.Tensor",
      {centred, f("rsqrt", {f("mean.dim", {f("pow.Tensor_Scalar", {centred, 2}), last, true})})});
}

at::Tensor half_of(const at::Tensor& x, int64_t which) {
  const Viewing viewing(storage_of(x));
  const at::Tensor half = x.narrow(-1, which * x.size(-1) / 2, x.size(-1) / 2);
  make_wait(half);
  return half;
}

at::Tensor turn_halves(const Apply& f, const at::Tensor& x) {
  const at::Tensor y = f("mul.Scalar", {x, 3});
  const std::array turned{f("neg", {half_of(y, 1)}), f("abs", {half_of(y, 0)})};
  for (const int which : {0, 1}) f("copy_", {half_of(y, which), turned.at(which)});
  return f("add.Tensor", {x, y});
}

TEST(FusedKernels, WritePiecesOfOneShapeInOneLaunch) {
  for (const int64_t width : {64, 70}) {
    const auto log = expect_same_when_fused(turn_halves, random({300, width}, at::kHalf), 0);
    ASSERT_EQ(log.size(), 1);
    EXPECT_EQ(log.front().launches, 1);
    EXPECT_EQ(log.front().bytes, 300 * width * 2 * 2);
  }
}

TEST(FusedKernels, KeepEveryElementwiseBit) {
  EXPECT_EQ(expect_same_when_fused(hardswish, random({5003}, at::kHalf), 0),
            (Log{{{"add", "clamp", "mul", "mul"}, /*launches=*/1, /*bytes=*/5003L * 2 * 2}}));
}

TEST(FusedKernels, WalkARowOncePerSum) {
  for (const int64_t length : {512, 101, 8200}) {
    const auto log = expect_same_when_fused(standardise, random({3, length}, at::kFloat), 8);
    EXPECT_EQ(log, (Log{{{"mean", "sub", "pow", "mean", "rsqrt", "mul"},
                         /*launches=*/1,
                         /*bytes=*/3 * length * 4 * 2}}))
        << length;
  }
}

TEST(FusedKernels, WalkDownColumnsOncePerSum) {
  for (const int64_t width : {64, 101}) {
    const auto log = expect_same_when_fused(standardise, random({40, width}, at::kFloat).t(), 8);
    EXPECT_EQ(log, (Log{{{"mean", "sub", "pow", "mean", "rsqrt", "mul"},
                         /*launches=*/1,
                         /*bytes=*/40 * width * 4 * 2}}))
        << width;
  }
}

}  // namespace
}  // namespace tk::test
