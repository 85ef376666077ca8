// Draws that take a sort or a scan of random numbers.

#include <ATen/native/Resize.h>
#include <ATen/native/TensorFactories.h>
#include <ATen/ops/_assert_async.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/searchsorted.h>
#include <torch/library.h>

#include <cmath>

namespace tk {
namespace {

using at::Tensor;
using Generator = std::optional<at::Generator>;

// PyTorch's own limit.
constexpr int64_t kMaxCategories = int64_t{1} << 24;

// A row's weights become whole numbers that add up to about this. It is fine enough for the
// smallest share that a float can add to 2^24 others, and leaves 63 random bits no bias to speak
// of.
constexpr double kTickets = 0x1p42;

void assert_valid(const Tensor& holds) {
  at::_assert_async(
      holds.all(),
      "multinomial(): probability tensor contains either `inf`, `nan` or element < 0, or is an "
      "invalid multinomial distribution (sum of probabilities <= 0)");
}

// Each category waits an exponential time over its weight, and the first to finish are drawn. In
// logarithms no tiny weight underflows to tie with one of zero.
Tensor race(const Tensor& weights, int64_t count, const Generator& generator) {
  const Tensor speeds =
      weights.log().sub_(at::empty_like(weights).exponential_(1, generator).log_());
  const auto [best, drawn] = count == 1 ? speeds.max(-1, /*keepdim=*/true) : speeds.topk(count);
  // Any NaN or infinity comes first, and only a row of zeros starts with minus infinity.
  assert_valid(best.select(-1, 0).abs().lt(INFINITY));
  return drawn.contiguous();
}

// Integers add up exactly. A parallel sum of floats could rise at a weight of zero.
Tensor raffle(const Tensor& weights, int64_t count, const Generator& generator) {
  const Tensor shares = weights.div(weights.amax(-1, /*keepdim=*/true));
  const Tensor total = shares.sum(-1, /*keepdim=*/true);
  assert_valid(weights.amin(-1, /*keepdim=*/true).ge(0).logical_and_(total.gt(0)));
  const Tensor ends = shares.mul_(total.reciprocal().mul_(kTickets)).cumsum(-1, at::kLong);
  c10::DimVector sizes(weights.sizes());
  sizes.back() = count;
  const Tensor tickets = ends.new_empty(sizes).random_(generator).remainder_(ends.slice(-1, -1));
  // Without the last end, even invalid weights give a valid index.
  return at::searchsorted(ends.slice(-1, 0, -1), tickets, /*out_int32=*/false, /*right=*/true);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is the dispatcher's
Tensor multinomial(const Tensor& self, int64_t count, bool replacement, Generator generator) {
  TORCH_CHECK(self.dim() == 1 || self.dim() == 2,
              "multinomial(): prob_dist must be 1 or 2 dim, but has ", self.dim());
  TORCH_CHECK(
      self.is_floating_point(),
      "multinomial only supports floating-point dtypes for input, got: ", self.scalar_type());
  const int64_t categories = self.size(-1);
  TORCH_CHECK(count > 0, "multinomial(): cannot sample n_sample <= 0 samples; it is ", count);
  TORCH_CHECK(categories > 0 && (replacement || count <= categories),
              "multinomial(): cannot sample n_sample > prob_dist.size(-1) samples without "
              "replacement; they are ",
              count, " and ", categories);
  TORCH_CHECK(categories <= kMaxCategories,
              "multinomial(): number of categories cannot exceed 2^24, but is ", categories);
  const Tensor weights = self.scalar_type() == at::kDouble ? self : self.to(at::kFloat);
  return (replacement && count > 1 ? raffle : race)(weights, count, generator);
}

Tensor& multinomial_out(const Tensor& self, int64_t count, bool replacement, Generator generator,
                        Tensor& out) {
  TORCH_CHECK(out.scalar_type() == at::kLong && out.device() == self.device(),
              "multinomial expects Long tensor out on ", self.device(),
              ", got: ", out.scalar_type(), " on ", out.device());
  const Tensor drawn = self.multinomial(count, replacement, std::move(generator));
  return out.resize_(drawn.sizes()).copy_(drawn);
}

// Keys of 63 bits tie so seldom that it shows in no distribution.
Tensor& randperm_out(int64_t count, Generator generator, Tensor& out) {
  TORCH_CHECK(count >= 0, "randperm(): n must be non-negative, got ", count);
  at::native::check_supported_max_int_with_precision(count, out);
  const Tensor keys = out.new_empty({count}, at::kLong).random_(std::move(generator));
  return out.resize_({count}).copy_(keys.argsort());
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("multinomial", multinomial);
  m.impl("multinomial.out", multinomial_out);
  m.impl("randperm.generator_out", randperm_out);
}

}  // namespace tk
