// What plans cost apart from their kernels' time, on a device the size of an H100.

#include <ATen/ops/empty.h>

#include <cmath>
#include <random>

#include "calls.h"
#include "idle_backend.h"

namespace tk::test {
namespace {

using Dims = std::vector<int64_t>;

class RandomShapes : public testing::Test {
 protected:
  int64_t below(int64_t end) { return static_cast<int64_t>(chance_() % end); }

  // A thousand tensors of rank 1 to 4, with up to 2^22 elements that nobody touches.
  template <typename Use>
  void for_each_tensor(const Use& use) {
    for (int index = 0; index < 1000; ++index) {
      Dims sizes(1 + (index % 4));
      const double bits = std::uniform_real_distribution(0.0, 22.0)(chance_);
      for (int64_t& size : sizes)
        size = 1 + below(std::llround(std::exp2(bits / static_cast<double>(sizes.size()))));
      use(at::empty(sizes, at::kBFloat16));
    }
  }

  void expect_few_kernels() {
    RecordProperty("kernels", static_cast<int>(backend.kernel_count()));
    EXPECT_LE(backend.kernel_count(), 30);
  }

  IdleBackend backend{132};

 private:
  std::mt19937 chance_{0};  // NOLINT(bugprone-random-generator-seed): tests repeat
};

TEST_F(RandomShapes, OfABroadcastTakeFewKernelsAndOnlyTheirOutputs) {
  size_t outputs = 0;
  for_each_tensor([&](const at::Tensor& x) {
    Dims sizes = x.sizes().vec();
    for (int64_t& size : sizes) size = below(2) == 0 ? 1 : size;
    const at::Tensor other = at::empty(sizes, at::kBFloat16);
    outputs += run_on(backend, overload_named("sub.Tensor"), {x, other}).nbytes();
  });
  expect_few_kernels();
  EXPECT_EQ(backend.memory.total, outputs);
}

TEST_F(RandomShapes, OfAMeanTakeFewKernelsAndFewPartialSums) {
  for_each_tensor([&](const at::Tensor& x) {
    Dims dims;
    for (int64_t dim = 0; dim < x.dim(); ++dim) {
      if (below(2) == 0) dims.push_back(dim);
    }
    backend.memory.total = 0;
    const size_t output = run_on(backend, overload_named("mean.dim"), {x, dims}).nbytes();
    EXPECT_LE(backend.memory.total - output, x.nbytes() / 8) << x.sizes() << c10::IntArrayRef(dims);
  });
  expect_few_kernels();
}

}  // namespace
}  // namespace tk::test
