// embedding_bag, as a gather of rows and a scatter of them into their bags. As on CUDA, its other
// results are each entry's bag, each bag's size, and for maxima the words that they came from.

#include <ATen/ops/_assert_async.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/embedding_dense_backward.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/searchsorted.h>
#include <torch/library.h>

#include "ops/numbers.h"

namespace tk {
namespace {

using at::Tensor;
using OptionalTensor = std::optional<Tensor>;

// As aten numbers them.
enum Mode : uint8_t { kSum, kMean, kMax };

bool is_given(const OptionalTensor& tensor) { return tensor && tensor->defined(); }

Tensor widened(const Tensor& tensor) { return tensor.to(wide(tensor.scalar_type())); }

// `rows` and one more of zeros, for the entries that are in no bag.
Tensor with_spare(const Tensor& rows) {
  c10::DimVector sizes(rows.sizes());
  ++sizes.front();
  Tensor longer = rows.new_zeros(sizes);
  longer.slice(0, 0, -1).copy_(rows);
  return longer;
}

void check_bags(const Tensor& weight, const Tensor& indices, const Tensor& offsets, int64_t mode,
                const OptionalTensor& scales, bool ends_with_offset) {
  const auto holds_indices = [](const Tensor& tensor) {
    return tensor.dim() == 1 && (tensor.dtype() == at::kLong || tensor.dtype() == at::kInt);
  };
  TORCH_CHECK(holds_indices(indices) && holds_indices(offsets),
              "embedding_bag(): indices and offsets must be 1D tensors of int32 or int64, but got ",
              indices.dim(), "D ", indices.dtype(), " and ", offsets.dim(), "D ", offsets.dtype());
  TORCH_CHECK(weight.dim() == 2 && weight.is_floating_point(),
              "embedding_bag(): weight must be a 2D floating-point tensor, but got ", weight.dim(),
              "D ", weight.dtype());
  TORCH_CHECK(mode >= kSum && mode <= kMax, "embedding_bag(): there is no mode ", mode);
  TORCH_CHECK(!ends_with_offset || offsets.numel() > 0,
              "embedding_bag(): include_last_offset needs at least one offset");
  TORCH_CHECK(!is_given(scales) || (mode == kSum && scales->sizes() == indices.sizes() &&
                                    scales->dtype() == weight.dtype()),
              "embedding_bag(): per_sample_weights needs mode='sum', the shape of the indices and "
              "the dtype of the weight");
  if (offsets.numel() == 0) return;
  at::_assert_async(offsets[0].eq(0).logical_and_(offsets[-1].le(indices.numel())),
                    "embedding_bag(): offsets[0] has to be 0, and offsets[-1] can not be greater "
                    "than the input's length");
}

std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool /*scales_gradient*/,
    int64_t mode, bool /*sparse*/, const OptionalTensor& scales, bool ends_with_offset,
    int64_t padding) {
  check_bags(weight, indices, offsets, mode, scales, ends_with_offset);
  const int64_t bags = offsets.numel() - (ends_with_offset ? 1 : 0);
  const int64_t width = weight.size(1);
  const Tensor words = indices.to(at::kLong);
  const Tensor entries = at::arange(words.numel(), words.options());
  Tensor bag = at::searchsorted(offsets.slice(0, 1).to(at::kLong), entries, /*out_int32=*/false,
                                /*right=*/true);
  if (padding >= 0) bag.masked_fill_(words.eq(padding), bags);
  const Tensor sizes = bag.new_zeros({bags + 1})
                           .index_add_(0, bag, bag.new_ones({}).expand_as(bag))
                           .slice(0, 0, bags);

  const Tensor spread_bag = bag.unsqueeze(1).expand({words.numel(), width});
  Tensor rows = widened(weight.gather(0, words.unsqueeze(1).expand_as(spread_bag)));
  if (is_given(scales)) rows.mul_(scales->unsqueeze(1));
  Tensor totals = rows.new_zeros({bags + 1, width});
  Tensor chosen = bag.new_empty({0});
  if (mode == kMax) {
    totals.scatter_reduce_(0, spread_bag, rows, "amax", /*include_self=*/false);
    const Tensor places =
        entries.unsqueeze(1).where(rows.eq(totals.index_select(0, bag)), words.numel());
    const Tensor first = bag.new_full({bags + 1, width}, words.numel())
                             .scatter_reduce_(0, spread_bag, places, "amin");
    chosen = with_spare(words.add(1)).take(first.slice(0, 0, bags)).sub_(1);
  } else {
    totals.index_add_(0, bag, rows);
  }
  totals = totals.slice(0, 0, bags);
  if (mode == kMean) totals.div_(sizes.clamp_min(1).unsqueeze(1));
  return {totals.to(weight.scalar_type(), /*non_blocking=*/false, /*copy=*/true), bag,
          sizes.clone(), chosen};
}

// NOLINTBEGIN(performance-unnecessary-value-param): the signature is the dispatcher's
Tensor embedding_bag_backward(const Tensor& gradient, const Tensor& indices,
                              const Tensor& /*offsets*/, const Tensor& bag, const Tensor& sizes,
                              const Tensor& chosen, c10::SymInt words, bool scales_gradient,
                              int64_t mode, bool sparse, const OptionalTensor& scales,
                              int64_t padding) {
  // NOLINTEND(performance-unnecessary-value-param)
  TORCH_CHECK_NOT_IMPLEMENTED(!sparse,
                              "embedding_bag(): Vulkan has no sparse tensors; pass sparse=False");
  if (mode == kMax) {
    // An empty bag chose word -1.
    Tensor table = gradient.new_zeros({words.expect_int(), gradient.size(1)});
    if (table.numel() == 0) return table;
    return table.scatter_add_(0, chosen.clamp_min(0), gradient.masked_fill(chosen.lt(0), 0));
  }
  Tensor per_bag = widened(gradient);
  if (mode == kMean) per_bag = per_bag.div(sizes.clamp_min(1).unsqueeze(1));
  const Tensor rows = with_spare(per_bag).index_select(0, bag);
  if (is_given(scales)) rows.mul_(scales->unsqueeze(1));
  return at::embedding_dense_backward(rows, indices, words.expect_int(), padding, scales_gradient)
      .to(gradient.scalar_type());
}

Tensor scales_backward(const Tensor& gradient, const Tensor& weight, const Tensor& indices,
                       const Tensor& /*offsets*/, const Tensor& bag, int64_t /*mode*/,
                       int64_t /*padding*/) {
  const Tensor rows = with_spare(widened(gradient)).index_select(0, bag);
  return rows.mul_(weight.index_select(0, indices))
      .sum(1)
      .masked_fill_(bag.eq(gradient.size(0)), 0)
      .to(gradient.scalar_type());
}

// For max_norm, in plain embeddings too.
Tensor& shorten_rows(Tensor& weight, const Tensor& indices, double max_norm, double order) {
  constexpr double kEpsilon = 1e-7;  // aten's
  TORCH_CHECK(weight.dim() == 2, "expected a weight with 2 dims, but got ", weight.sizes());
  TORCH_CHECK(indices.dtype() == at::kLong || indices.dtype() == at::kInt,
              "expected indices of dtype int64 or int32, but got ", indices.dtype());
  const c10::List<OptionalTensor> words{indices.flatten()};
  const Tensor rows = widened(weight.index(words));
  const Tensor norms = at::linalg_vector_norm(rows, order, 1, /*keepdim=*/true);
  const Tensor shortened = rows.mul(norms.add(kEpsilon).reciprocal_().mul_(max_norm));
  weight.index_put_(words, shortened.where(norms.gt(max_norm), rows).to(weight.scalar_type()));
  return weight;
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("embedding_renorm_", shorten_rows);
  m.impl("_embedding_bag", embedding_bag);
  m.impl("_embedding_bag_forward_only", embedding_bag);
  m.impl("_embedding_bag_backward", embedding_bag_backward);
  m.impl("_embedding_bag_per_sample_weights_backward", scales_backward);
}

}  // namespace tk
