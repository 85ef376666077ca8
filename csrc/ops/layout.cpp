#include "ops/layout.h"

#include <ATen/ExpandUtils.h>
#include <c10/util/strides.h>

#include <algorithm>
#include <numeric>
#include <ranges>

namespace tk {
namespace {

using Inputs = std::span<const at::Tensor* const>;

DimVector to_dims(c10::IntArrayRef values) { return {values.begin(), values.end()}; }

// When all inputs are dense in the same way, the result is too.
std::optional<DimVector> shared_strides(Inputs inputs, c10::IntArrayRef sizes) {
  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(
        inputs, [&](const at::Tensor* input) { return input->sizes() == sizes && holds(*input); });
  };
  for (const auto format : {c10::MemoryFormat::Contiguous, c10::MemoryFormat::ChannelsLast}) {
    if (all([&](const at::Tensor& input) { return input.is_contiguous(format); })) {
      return inputs.empty() ? c10::contiguous_strides(sizes)
                            : strides_like(*inputs.front(), format);
    }
  }
  const c10::IntArrayRef first = inputs.front()->strides();
  if (all([&](const at::Tensor& input) {
        return input.is_non_overlapping_and_dense() && input.strides() == first;
      })) {
    return to_dims(first);
  }
  return std::nullopt;
}

// Dims from fastest to slowest. The first input that can tell two dims apart decides between them.
DimVector memory_order(Inputs inputs, c10::IntArrayRef sizes) {
  c10::SmallVector<DimVector, 3> all_strides;
  for (const at::Tensor* input : inputs) all_strides.push_back(broadcast_strides(*input, sizes));
  const auto compare = [&](int64_t a, int64_t b) {
    for (const DimVector& strides : all_strides) {
      if (strides[a] == 0 || strides[b] == 0) continue;
      if (strides[a] != strides[b]) return strides[a] <=> strides[b];
      if (sizes[a] > sizes[b]) return std::strong_ordering::greater;
    }
    return std::strong_ordering::equal;
  };
  // This is no strict ordering, so the result depends on the sort: an insertion sort that looks
  // past undecided pairs.
  DimVector order(sizes.size());
  std::ranges::iota(std::views::reverse(order), 0);
  for (size_t next = 1; next < order.size(); ++next) {
    for (size_t moving = next, earlier = next; earlier-- > 0;) {
      const auto relation = compare(order[earlier], order[moving]);
      if (std::is_lt(relation)) break;
      if (std::is_gt(relation)) std::swap(order[earlier], order[std::exchange(moving, earlier)]);
    }
  }
  return order;
}

}  // namespace

DimVector broadcast_strides(const at::Tensor& tensor, c10::IntArrayRef sizes) {
  DimVector strides(sizes.size());
  const size_t missing = sizes.size() - tensor.dim();
  for (size_t dim = missing; dim < sizes.size(); ++dim) {
    if (tensor.sizes()[dim - missing] == sizes[dim]) strides[dim] = tensor.strides()[dim - missing];
  }
  return strides;
}

DimVector result_strides(Inputs inputs, c10::IntArrayRef sizes, bool beside_number) {
  if (!beside_number) {
    if (auto strides = shared_strides(inputs, sizes)) return *std::move(strides);
  }
  const DimVector order = memory_order(inputs, sizes);
  if (std::ranges::is_sorted(order, std::greater{})) return c10::contiguous_strides(sizes);
  DimVector strides(sizes.size());
  int64_t stride = 1;
  for (const int64_t dim : order) strides[dim] = std::exchange(stride, stride * sizes[dim]);
  return strides;
}

DimVector strides_in(c10::MemoryFormat format, c10::IntArrayRef sizes) {
  switch (format) {
    case c10::MemoryFormat::ChannelsLast:
      TORCH_CHECK(sizes.size() == 4, "channels_last needs a tensor of 4 dims, not ", sizes.size());
      return to_dims(c10::get_channels_last_strides_2d(sizes));
    case c10::MemoryFormat::ChannelsLast3d:
      TORCH_CHECK(sizes.size() == 5, "channels_last_3d needs a tensor of 5 dims, not ",
                  sizes.size());
      return to_dims(c10::get_channels_last_strides_3d(sizes));
    default:
      return c10::contiguous_strides(sizes);
  }
}

DimVector strides_like(const at::Tensor& tensor, c10::MemoryFormat format) {
  if (format != c10::MemoryFormat::Preserve) return strides_in(format, tensor.sizes());
  if (tensor.is_non_overlapping_and_dense()) return to_dims(tensor.strides());
  return to_dims(at::infer_dense_strides(tensor.sizes(), tensor.strides()));
}

}  // namespace tk
