// Operators whose results have a size that depends on the data. Each reads that size back, and
// leaves all else on the device.

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/_assert_async.h>
#include <ATen/ops/_unique2_ops.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/bincount_ops.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/histc_ops.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/ne.h>
#include <ATen/ops/nonzero_static.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/unique_consecutive_ops.h>
#include <torch/library.h>

#include "dispatch/fallback.h"
#include "engine/source.h"
#include "ops/numbers.h"

namespace tk {
namespace {

using at::Tensor;

template <typename Operator>
using OnHost = at::native::call_fallback_fn<on_host, Operator>;

template <typename Operator>
using OnHostSymbolic = at::native::call_fallback_fn_symint<on_host, Operator>;

bool is_real(const Tensor& tensor) {
  return is_computable(tensor.scalar_type()) && !tensor.is_complex();
}

Tensor longs_beside(const Tensor& tensor, c10::IntArrayRef sizes) {
  return tensor.new_empty(sizes, at::kLong);
}

// Of a 1-D tensor, each element less the one before it.
Tensor steps_of(const Tensor& line) { return line.slice(0, 1).sub(line.slice(0, 0, -1)); }

// How often each number below `bins` is in a sorted tensor.
Tensor counts_of(const Tensor& sorted, int64_t bins) {
  return steps_of(
      at::searchsorted(sorted, at::arange(bins + 1, sorted.options().dtype(at::kLong))));
}

Tensor& nonzero_out(const Tensor& self, Tensor& out) {
  TORCH_CHECK(out.scalar_type() == at::kLong,
              "nonzero(): Expected out tensor to have scalar type Long but got scalar type ",
              out.scalar_type());
  TORCH_CHECK(out.device() == self.device(),
              "nonzero(): Expected all tensors to be on the same device, but found ", self.device(),
              " and ", out.device(), "; move one with .to()");
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  const Tensor mask = self.to(at::kBool);
  const auto count = mask.sum().item<int64_t>();
  if (at::native::resize_output(out, {count, self.dim()}))
    out.as_strided_({count, self.dim()}, {1, count});
  return at::nonzero_static_out(out, mask, count);
}

Tensor nonzero(const Tensor& self) {
  Tensor out = longs_beside(self, {0});
  return nonzero_out(self, out);
}

Tensor places_of(const Tensor& mask) { return mask.reshape(-1).nonzero().view(-1); }

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == at::kBool,
              "masked_select(): expected BoolTensor for mask, but got ", mask.scalar_type());
  const auto [wide_self, wide_mask] = at::expand_outplace(self, mask);
  return wide_self->reshape(-1).index_select(0, places_of(*wide_mask));
}

Tensor& masked_select_out(const Tensor& self, const Tensor& mask, Tensor& out) {
  TORCH_CHECK(
      self.scalar_type() == out.scalar_type() && self.device() == out.device(),
      "masked_select(): self and result must have the same scalar type and device, but are ",
      self.toString(), " and ", out.toString());
  at::assert_no_internal_overlap(out);
  at::assert_no_overlap(out, self);
  at::assert_no_overlap(out, mask);
  const Tensor selected = self.masked_select(mask);
  at::native::resize_output(out, selected.sizes());
  return out.copy_(selected);
}

using Runs = std::tuple<Tensor, Tensor, Tensor>;

// Of the runs of equal elements in a line: their values, each element's run, and their lengths.
Runs runs_of(const Tensor& line, bool with_inverse, bool with_counts) {
  const int64_t length = line.numel();
  const Tensor edges = line.new_ones({length + 1}, at::kBool);
  if (length > 1) {
    Tensor between = edges.slice(0, 1, -1);
    at::ne_out(between, line.slice(0, 1), line.slice(0, 0, -1));
  }
  const Tensor bounds = places_of(edges);
  return {line.index_select(0, bounds.slice(0, 0, -1)),
          with_inverse ? edges.slice(0, 0, -1).cumsum(0).sub_(1) : longs_beside(line, {0}),
          with_counts ? steps_of(bounds) : longs_beside(line, {0})};
}

Runs unique_consecutive(const Tensor& self, bool with_inverse, bool with_counts,
                        std::optional<int64_t> dim) {
  const bool is_line = !dim || (self.dim() == 1 && (dim == 0 || dim == -1));
  if (!is_real(self) || !is_line)
    return OnHost<at::_ops::unique_consecutive>::call(self, with_inverse, with_counts, dim);
  const auto [values, inverse, counts] = runs_of(self.reshape(-1), with_inverse, with_counts);
  return {values, with_inverse ? inverse.view(self.sizes()) : inverse, counts};
}

Runs unique_with_counts(const Tensor& self, bool sorted, bool with_inverse, bool with_counts) {
  if (!is_real(self))
    return OnHost<at::_ops::_unique2>::call(self, sorted, with_inverse, with_counts);
  const auto [line, order] = self.reshape(-1).sort();
  const auto [values, inverse, counts] = runs_of(line, with_inverse, with_counts);
  return {values,
          with_inverse ? at::empty_like(inverse).scatter_(0, order, inverse).view(self.sizes())
                       : inverse,
          counts};
}

std::tuple<Tensor, Tensor> unique(const Tensor& self, bool sorted, bool with_inverse) {
  const auto [values, inverse, counts] =
      unique_with_counts(self, sorted, with_inverse, /*with_counts=*/false);
  return {values, inverse};
}

Tensor bincount(const Tensor& self, const std::optional<Tensor>& weights, c10::SymInt minlength) {
  const bool is_weighted = weights && weights->defined();
  if (is_weighted || !is_real(self) ||
      !c10::isIntegralType(self.scalar_type(), /*includeBool=*/false))
    return OnHostSymbolic<at::_ops::bincount>::call(self, weights, std::move(minlength));
  int64_t bins = minlength.expect_int();
  TORCH_CHECK(bins >= 0, "bincount(): minlength should be >= 0, but is ", bins);
  TORCH_CHECK(self.dim() == 1, "bincount only supports 1-d non-negative integral inputs, but got ",
              self.dim(), " dims");
  if (self.numel() == 0) return self.new_zeros({bins}, at::kLong);
  const Tensor sorted = std::get<0>(self.sort());
  const Tensor ends = sorted.as_strided({2}, {self.numel() - 1}).contiguous().cpu();
  const auto least = ends[0].item<int64_t>();
  const auto most = ends[1].item<int64_t>();
  TORCH_CHECK(least >= 0, "bincount only supports 1-d non-negative integral inputs, but got ",
              least);
  TORCH_CHECK(most < INT64_MAX - 1, "bincount(): maximum value of input overflowed: it is ", most);
  bins = std::max(bins, most + 1);
  TORCH_CHECK(bins < INT64_MAX, "bincount(): minlength is too large: it is ", bins);
  return counts_of(sorted, bins);
}

// As on CUDA, it takes integers too. Only equal bounds, which stand for the data's, make it wait.
Tensor histc(const Tensor& self, int64_t bins, const c10::Scalar& min, const c10::Scalar& max) {
  if (!is_real(self) || self.scalar_type() == at::kBool)
    return OnHost<at::_ops::histc>::call(self, bins, min, max);
  TORCH_CHECK(bins > 0, "histc(): bins must be > 0, but is ", bins);
  const bool is_float = self.is_floating_point();
  const Tensor values = self.flatten().to(is_float ? wide(self.scalar_type()) : at::kLong);
  Tensor range = at::empty({2}, values.scalar_type());
  range[0] = min;
  range[1] = max;
  if (range[0].equal(range[1]) && values.numel() > 0)
    range = at::stack({values.min(), values.max()}).cpu();
  if (range[0].equal(range[1])) range.add_(at::arange(-1, 2, 2));
  const c10::Scalar low = range[0].item();
  const c10::Scalar high = range[1].item();
  TORCH_CHECK(range.isfinite().all().item<bool>() && low.toDouble() < high.toDouble(),
              "histc(): max must be larger than min, and both finite, but the range is [", low,
              ", ", high, "]");
  const Tensor places = values.sub(low).mul_(bins).div_(range[1].sub(range[0]).item(), "trunc");
  const Tensor sorted = std::get<0>(places.clamp_max_(bins - 1)
                                        .where(values.ge(low).logical_and_(values.le(high)), -1)
                                        .to(at::kLong)
                                        .sort());
  return counts_of(sorted, bins).to(self.scalar_type());
}

Tensor repeat_interleave(const Tensor& repeats, std::optional<int64_t> output_size) {
  TORCH_CHECK(repeats.dim() == 1, "repeat_interleave only accept 1D vector as repeat, but got ",
              repeats.dim(), " dims");
  const bool is_int = repeats.scalar_type() == at::kInt;
  TORCH_CHECK_NOT_IMPLEMENTED(is_int || repeats.scalar_type() == at::kLong,
                              "repeat_interleave(): repeats has to be Long or Int tensor, but is ",
                              repeats.scalar_type());
  if (repeats.numel() == 0) return repeats.new_empty({0});
  at::_assert_async(repeats.ge(0).all(), "repeat_interleave(): repeats can not be negative");
  const Tensor ends = repeats.cumsum(0);
  if (output_size) {
    at::_assert_async(ends[-1].eq(*output_size),
                      "repeat_interleave(): allocated size does not match required size; "
                      "output_size must be the sum of repeats");
  }
  const int64_t total = output_size ? *output_size : ends[-1].item<int64_t>();
  return at::searchsorted(ends, at::arange(total, ends.options()), is_int, /*right=*/true);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("nonzero", nonzero);
  m.impl("nonzero.out", nonzero_out);
  m.impl("masked_select", masked_select);
  m.impl("masked_select.out", masked_select_out);
  m.impl("unique_consecutive", unique_consecutive);
  m.impl("_unique", unique);
  m.impl("_unique2", unique_with_counts);
  m.impl("bincount", bincount);
  m.impl("histc", histc);
  m.impl("repeat_interleave.Tensor", repeat_interleave);
}

}  // namespace tk
