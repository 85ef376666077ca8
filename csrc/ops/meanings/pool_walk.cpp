#include "ops/meanings/pool_walk.h"

#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include <algorithm>
#include <limits>
#include <ranges>

#include "ops/meanings/places.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

// A 5x5 or 3x3x3 window. A reduction locates each term on its own, which costs more than the term.
constexpr int64_t kMaxUnrolled = 27;

// Taps that are operands are read in vectors, but each has strides of its own to be located by.
constexpr int64_t kMaxUnrolledOperands = 4;

}  // namespace

bool are_whole(const PooledDims& dims) {
  return std::ranges::all_of(dims, [](const PooledDim& dim) { return dim.stride.has_value(); });
}

PoolWalk::PoolWalk(Formula& f, const View& result, const PooledDims& dims,
                   int64_t PooledDim::* count)
    : f_(f), dims_(dims) {
  for (const PooledDim& dim : dims) counts_.push_back(dim.*count);
  DimMask reduced;
  for (size_t dim = 0; dim < counts_.size() && !is_unrolled(); ++dim) {
    reduced.set(dim);
    sizes_.push_back(counts_[dim]);
  }
  sizes_.append(result.sizes);
  f.walk(sizes_, reduced);
}

bool PoolWalk::is_unrolled() const { return term_count() <= kMaxUnrolled; }

Expression PoolWalk::own(size_t dim) const {
  return along(sizes_.size() - dims_.size() + dim, dim);
}

Terms PoolWalk::counted_from(const Expression& first, size_t dim, int64_t step) const {
  if (!is_unrolled()) return {first + (along(dim, dim) * step)};
  const Expression constant = first.like(step);
  Terms terms{first};
  while (std::ssize(terms) < counts_[dim]) terms.push_back(terms.back() + constant);
  return terms;
}

Terms PoolWalk::places(const Factors& indices) const {
  DimVector plane;
  for (const PooledDim& dim : dims_) plane.push_back(dim.inputs);
  return steps_to_all(indices, c10::contiguous_strides(plane),
                      index_dtype(c10::multiply_integers(plane)));
}

Factors PoolWalk::readers() const {
  Factors all;
  for (const auto& [which, dim] : std::views::enumerate(dims_)) {
    const Expression first = dim.first_reader(own(which));
    all.push_back(counted_from(clamped(first, 0, dim.outputs - dim.readers), which, 1));
  }
  return all;
}

Terms PoolWalk::read_taps(const View& input, const Factors& indices) const {
  if (!are_whole(dims_) || (is_unrolled() && term_count() > kMaxUnrolledOperands))
    return load_all(f_, input, indices);
  DimVector tap_strides;
  DimVector strides = input.strides;
  for (auto&& [dim, stride] : std::views::zip(dims_, std::span(strides).last(dims_.size()))) {
    tap_strides.push_back(stride * dim.dilation);
    stride *= dim.stride.value();
  }
  if (!is_unrolled()) strides.insert(strides.begin(), tap_strides.begin(), tap_strides.end());
  Terms terms;
  for (int64_t tap = 0; tap < (is_unrolled() ? term_count() : 1); ++tap) {
    int64_t start = 0;
    for (int64_t dim = std::ssize(dims_), rest = tap; dim-- > 0; rest /= counts_[dim])
      start += rest % counts_[dim] * tap_strides[dim];
    terms.push_back(read_widened(f_, input.as_strided(sizes_, strides, start), input.dtype));
  }
  return terms;
}

Expression PoolWalk::sum(const Terms& terms) const {
  if (!is_unrolled()) return terms.front().reduce(Reducer::kSum);
  return std::ranges::fold_left(terms, terms.front().like(0), std::plus{});
}

Extreme PoolWalk::greatest(const Terms& terms, const Terms& places) const {
  Extreme best{terms.front(), places.front()};
  if (!is_unrolled()) {
    const int64_t end = best.place.dtype() == at::kInt ? std::numeric_limits<int32_t>::max()
                                                       : std::numeric_limits<int64_t>::max();
    const auto nans_reversed = [&](const Extreme& of) {
      return of.place.where(of.value.is("eq", of.value), -of.place + end);
    };
    best = first_extreme(f_, best.value, nans_reversed(best), /*greatest=*/true);
    return {best.value, nans_reversed(best)};
  }
  for (const auto& [term, place] : std::views::zip(terms, places) | std::views::drop(1)) {
    const Expression wins = either(term.is("gt", best.value), term.is("ne", term));
    best = {term.where(wins, best.value), place.where(wins, best.place)};
  }
  return best;
}

int64_t PoolWalk::term_count() const { return c10::multiply_integers(counts_); }

Expression PoolWalk::along(size_t walked, size_t pooled) const {
  return count_along(f_, static_cast<int64_t>(walked), dims_[pooled].extent);
}

}  // namespace tk
