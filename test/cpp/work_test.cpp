// Programs are cut into launches of bounded work, for devices that reset a job that runs long.

#include "engine/work.h"

#include <ATen/ops/empty.h>

#include <numeric>

#include "calls.h"
#include "engine/plan.h"
#include "idle_backend.h"

namespace tk::test {
namespace {

using Dims = std::vector<int64_t>;

Limits with_max_work(int64_t max_work) {
  Limits limits = cuda::limits_for(1);
  limits.max_work = max_work;
  return limits;
}

// Sums a float input with these strides over the dims `summed`. With `centred`, each term less its
// sum is stored instead, as in a fused chain.
Program summing(const DimVector& sizes, const DimVector& strides, DimMask summed,
                bool centred = false) {
  Program program{.sizes = sizes, .reduced = summed};
  const int input = program.add_input(at::kFloat, {.strides = strides});
  int value = program.add_part(
      program.add({.kind = Node::Kind::kReduce, .dtype = at::kFloat, .arguments = {input}}), 0);
  if (centred)
    value = program.add({.dtype = at::kFloat, .arguments = {input, value}, .function = "sub"});
  Operand output{.buffer = 1, .strides = DimVector(sizes.size())};
  int64_t stride = sizeof(float);
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (summed[dim] && !centred) continue;
    output.strides[dim] = std::exchange(stride, stride * sizes[dim]);
  }
  program.add_output(value, output);
  return program;
}

constexpr int64_t kMaxWork = int64_t{1} << 32;
constexpr std::array<const void*, 2> kNoBuffers{};

TEST(Work, OfAVastSumIsBoundedInEachLaunchAndNeedsLittleScratch) {
  for (int summed = 1; summed < 8; ++summed) {
    SCOPED_TRACE(summed);
    IdleBackend backend(with_max_work(kMaxWork));
    const Program program = summing({4096, 4096, 4096}, {0, 0, 4}, summed);
    Plan(program, backend).run(kNoBuffers, {});
    EXPECT_LE(std::ranges::max(backend.work), kMaxWork);
    const int64_t total = std::accumulate(backend.work.begin(), backend.work.end(), int64_t{0});
    EXPECT_GE(total, work_of(program));
    EXPECT_LE(total, work_of(program) / 8 * 9);
    EXPECT_LE(backend.memory.total, 16 << 20);
  }
}

TEST(Work, OfWholeRowsIsCutBetweenThem) {
  IdleBackend backend(with_max_work(kMaxWork));
  const Program program = summing({1 << 16, 4096}, {0, 4}, 0b10, /*centred=*/true);
  Plan(program, backend).run(kNoBuffers, {});
  EXPECT_EQ(backend.work, std::vector(work_of(program) / kMaxWork, kMaxWork));
  EXPECT_EQ(backend.memory.total, 0);
}

TEST(Work, GrowsWithTheCostOfTheOperator) {
  const auto launches = [](const char* name, ScalarType dtype) {
    IdleBackend backend(with_max_work(1 << 24));
    const at::Tensor x = at::empty({1 << 20}, dtype);
    run_on(backend, overload_named(name), {x, x.clone()});
    EXPECT_LE(std::ranges::max(backend.work), 1 << 24);
    return backend.work.size();
  };
  EXPECT_LT(launches("add_.Tensor", at::kFloat), launches("pow_.Tensor", at::kFloat));
  EXPECT_LT(launches("pow_.Tensor", at::kFloat), launches("pow_.Tensor", at::kDouble));
}

TEST(Work, ThatIsCutGivesTheSameValues) {
  HostBackend backend(with_max_work(1 << 17));
  // Whole numbers add up exactly in any order.
  const at::Tensor x = random({40, 7, 64}, at::kFloat).mul_(4).round_();
  EXPECT_TRUE(agrees(backend, "add.Tensor", {x, x[0]}));
  for (const Dims& dims : {Dims{0}, Dims{2}, Dims{0, 2}, Dims{0, 1, 2}})
    EXPECT_TRUE(agrees(backend, "sum.dim_IntList", {x, dims})) << c10::IntArrayRef(dims);
}

}  // namespace
}  // namespace tk::test
