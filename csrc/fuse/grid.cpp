#include "fuse/grid.h"

#include <algorithm>
#include <numeric>

namespace tk {
namespace {

// With the operands that a cluster may have, this keeps a kernel's arguments within 4 KiB.
constexpr size_t kMaxGridRank = 24;

struct Digit {
  int64_t weight = 0;
  int64_t size = 0;
  int64_t stride = 0;  // in whatever is followed
};

using Digits = c10::SmallVector<Digit, 6>;

// Lowest first.
Digits digits_of(const DimVector& sizes, const DimVector& weights, const DimVector& strides) {
  Digits digits;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] > 1) digits.push_back({weights[dim], sizes[dim], strides[dim]});
  }
  std::ranges::sort(digits, {}, &Digit::weight);
  return digits;
}

int64_t digit_in(const Digits& digits, size_t digit, int64_t offset) {
  if (digit + 1 < digits.size()) offset %= digits[digit + 1].weight;
  return offset / digits[digit].weight;
}

// Those of a patch, as few as can be, from that of a single element up.
Digits digits_of(const Layout& patch) {
  const Region whole = Region::of(patch);
  Digits merged{{.weight = element_size(patch.dtype), .size = 1}};
  for (const Digit& digit : digits_of(whole.sizes, whole.place.strides, whole.place.strides)) {
    if (digit.weight == merged.back().weight * merged.back().size) {
      merged.back().size *= digit.size;
    } else {
      merged.push_back(digit);
    }
  }
  return merged;
}

}  // namespace

Region Region::of(c10::IntArrayRef sizes, const Place& place) {
  Region region{.place = {.start = place.start}};
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (sizes[dim] == 1 || place.strides[dim] == 0) continue;
    region.sizes.push_back(sizes[dim]);
    region.place.strides.push_back(place.strides[dim]);
  }
  return region;
}

Region Region::of(const Layout& layout, int64_t start) {
  Place place{start, layout.strides};
  for (int64_t& stride : place.strides) stride *= element_size(layout.dtype);
  return of(layout.sizes, place);
}

Grid::Grid(const Region& region)
    : sizes_(region.sizes), paces_(region.place.strides), descents_(region.sizes.size()) {}

size_t Grid::add_dim(int64_t size, int64_t pace) {
  sizes_.push_back(size);
  paces_.push_back(pace);
  descents_.emplace_back();
  return sizes_.size() - 1;
}

void Grid::extend(DimVector& strides) const {
  while (strides.size() < sizes_.size()) {
    const auto& [parent, factor] = descents_[strides.size()];
    strides.push_back(parent ? strides[*parent] * factor : 0);
  }
}

bool Grid::stop_carries(Place& place, int64_t unit) {
  while (true) {
    extend(place.strides);
    int64_t reach = place.start % unit;
    std::optional<size_t> dim;
    int64_t inner = 0;
    for (size_t other = 0; other < sizes_.size(); ++other) {
      reach += place.strides[other] % unit * (sizes_[other] - 1);
      const int64_t period = unit / std::gcd(unit, place.strides[other]);
      if (period > 1 && period < sizes_[other] && sizes_[other] % period == 0)
        std::tie(dim, inner) = std::pair(other, period);
    }
    if (reach < unit) return true;
    if (!dim || sizes_.size() >= kMaxGridRank) return false;
    const size_t outer = add_dim(sizes_[*dim] / inner, paces_[*dim] * inner);
    descents_[outer] = {dim, inner};
    reduced[outer] = reduced[*dim];
    sizes_[*dim] = inner;
  }
}

std::optional<Place> Grid::follow(Place place, const DimVector& sizes, const DimVector& weights,
                                  const DimVector& strides) {
  const Digits digits = digits_of(sizes, weights, strides);
  for (size_t digit = 1; digit < digits.size(); ++digit) {
    const Digit& below = digits[digit - 1];
    const bool goes_on =
        below.stride * (digits[digit].weight / below.weight) == digits[digit].stride;
    if (!goes_on && !stop_carries(place, digits[digit].weight)) return std::nullopt;
  }
  const auto convert = [&](int64_t& offset) {
    int64_t sum = 0;
    for (size_t digit = 0; digit < digits.size(); ++digit)
      sum += digit_in(digits, digit, offset) * digits[digit].stride;
    offset = sum;
  };
  extend(place.strides);
  convert(place.start);
  std::ranges::for_each(place.strides, convert);
  return place;
}

Grid::Side Grid::side_of(Place place, const Layout& patch, int64_t offset) {
  const Digits digits = digits_of(patch);
  for (const Digit& digit : std::span(digits).subspan(1)) {
    if (!stop_carries(place, digit.weight)) return {Side::Kind::kUnknown};
  }
  extend(place.strides);
  Side side{Side::Kind::kInside};
  for (size_t digit = 0; digit < digits.size(); ++digit) {
    const int64_t low = digit_in(digits, digit, place.start);
    int64_t high = low;
    size_t coarsest = 0;
    int64_t pace = 0;
    for (size_t dim = 0; dim < sizes_.size(); ++dim) {
      const int64_t own = digit_in(digits, digit, place.strides[dim]);
      high += own * (sizes_[dim] - 1);
      if (own > pace) std::tie(coarsest, pace) = std::pair(dim, own);
    }
    const int64_t begin = digit_in(digits, digit, offset);
    const int64_t end = begin + digits[digit].size;
    if (high < begin || low >= end) return {Side::Kind::kOutside};
    if (low >= begin && high < end) continue;
    const int64_t first_high = high - (pace * (sizes_[coarsest] - 1));
    const int64_t below = ceil_div((low < begin ? begin : end) - first_high, pace);
    side = {Side::Kind::kAcross, coarsest, std::clamp<int64_t>(below, 1, sizes_[coarsest] - 1)};
  }
  return side;
}

DimMask Grid::free_dims(const Place& place) const {
  DimVector strides = place.strides;
  extend(strides);
  DimMask free;
  for (size_t dim = 0; dim < sizes_.size(); ++dim) free[dim] = strides[dim] == 0;
  return free;
}

int64_t Grid::count(const Place& place) const {
  const DimMask free = free_dims(place);
  int64_t count = 1;
  for (size_t dim = 0; dim < sizes_.size(); ++dim) count *= free[dim] ? 1 : sizes_[dim];
  return count;
}

bool Grid::covers(const Place& place, int64_t elements) const {
  DimVector strides = place.strides;
  extend(strides);
  int64_t reach = 0;
  for (const Digit& digit : digits_of(sizes_, strides, strides)) {
    if (digit.weight != 0 && digit.weight <= reach) return false;
    reach += digit.weight * (digit.size - 1);
  }
  return count(place) == elements;
}

DimOrder Grid::in_order(DimMask dims) const {
  DimOrder order;
  for (size_t dim = 0; dim < sizes_.size(); ++dim) {
    if (dims[dim]) order.push_back(dim);
  }
  std::ranges::stable_sort(order, {}, [&](size_t dim) { return paces_[dim]; });
  return order;
}

bool nests(const Layout& layout) {
  Digit below{.weight = 1, .size = 1};
  for (const Digit& digit : digits_of(layout.sizes, layout.strides, layout.strides)) {
    if (digit.weight % below.weight != 0 || digit.weight < below.weight * below.size) return false;
    below = digit;
  }
  return true;
}

bool is_box(const Layout& layout, int64_t offset) {
  const Digits digits = digits_of(layout);
  for (size_t digit = 0; digit + 1 < digits.size(); ++digit) {
    const int64_t end = digit_in(digits, digit, offset) + digits[digit].size;
    if (end * digits[digit].weight > digits[digit + 1].weight) return false;
  }
  return true;
}

}  // namespace tk
