#include "ops/meanings/antialias.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "ops/meanings/pool_walk.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

// Along one dim, which is the last of each view that it is given.
class Filter {
 public:
  Filter(const Filtered& along, int64_t inputs, int64_t outputs, ScalarType real)
      : along_(along), real_(real), support_((along.is_cubic ? 2 : 1) * stretch()) {
    const auto at_most = [](double count, int64_t limit) {
      return static_cast<int64_t>(std::min(count, static_cast<double>(limit)));
    };
    // In outputs: a window's ends are whole inputs, and its centre and these bounds are rounded.
    const double density = std::min(1 / along.scale, static_cast<double>(outputs));
    const double slack = 0.5 + (0x1p-21 * static_cast<double>(outputs));
    const double reach = (support_ * density) + slack;
    dims_.push_back({.inputs = inputs,
                     .outputs = outputs,
                     .taps = at_most((2 * std::ceil(support_)) + 1, inputs),
                     .readers = at_most((2 * reach) + 1, outputs),
                     .extent = std::max(inputs, outputs),
                     .first_reader = [=](Expression input) {
                       const Expression start = ((input.to(real) + 0.5) * density) - (reach + 0.5);
                       return input.like(clamped(start, 0, outputs).apply("ceil"));
                     }});
  }

  void apply(Formula& f, const View& from, const View& to) const {
    const PoolWalk walk(f, to, dims_, &PooledDim::taps);
    const auto [indices, weights] = taps(walk);
    Terms terms = load_all(f, from, {indices});
    for (auto&& [term, weight] : std::views::zip(terms, weights))
      term = (term * weight).where(weight.is("ne", 0), 0);
    f.write(to, walk.sum(terms) / total(walk, weights));
  }

  void transpose(Formula& f, const View& from, const View& to) const {
    const PooledDim& dim = dims_.front();
    const View scales = f.temporary(real_, {dim.outputs});
    const PoolWalk windows(f, scales, dims_, &PooledDim::taps);
    f.write(scales, total(windows, taps(windows).second).apply("reciprocal"));

    const PoolWalk walk(f, to, dims_, &PooledDim::readers);
    const Factors readers = walk.readers();
    Terms terms = load_all(f, from, readers);
    for (auto&& [term, reader, scale] :
         std::views::zip(terms, readers.front(), load_all(f, scales, readers))) {
      const Expression weight = weight_of(walk.own(0), centre_of(reader));
      term = (term * (weight * scale)).where(weight.is("ne", 0), 0);
    }
    f.write(to, walk.sum(terms));
  }

 private:
  [[nodiscard]] double stretch() const { return std::max(along_.scale, 1.0); }

  [[nodiscard]] Expression centre_of(const Expression& output) const {
    return (output.to(real_) + 0.5) * along_.scale;
  }

  // It is 0 outside the window.
  [[nodiscard]] Expression weight_of(const Expression& input, const Expression& centre) const {
    const Expression x = ((input.to(real_) - centre + 0.5) * (1 / stretch())).apply("abs");
    if (!along_.is_cubic) return (-x + 1).apply("maximum", 0);
    constexpr Cubic kCubic{.slope = -0.5};  // Pillow's
    return kCubic.near(x).where(x.is("lt", 1), kCubic.far(x).where(x.is("lt", 2), 0));
  }

  // Their indices, which are in range, and their weights.
  [[nodiscard]] std::pair<Terms, Terms> taps(const PoolWalk& walk) const {
    const int64_t inputs = dims_.front().inputs;
    const Expression centre = centre_of(walk.own(0));
    const Expression first = clamped(centre - support_ + 0.5, 0, inputs).to(index_dtype(inputs));
    const Terms indices =
        walk.counted_from(first.apply("minimum", inputs - dims_.front().taps), 0, 1);
    Terms weights;
    for (const Expression& index : indices) weights.push_back(weight_of(index, centre));
    return {indices, weights};
  }

  // A scale that does not fit the sizes may leave a window empty.
  static Expression total(const PoolWalk& walk, const Terms& weights) {
    const Expression sum = walk.sum(weights);
    return sum.where(sum.is("ne", 0), 1);
  }

  Filtered along_;
  ScalarType real_;
  double support_;
  PooledDims dims_;
};

View with_dim_last(const View& view, int64_t dim) {
  DimVector places(view.dim());
  std::ranges::iota(places, 0);
  std::swap(places[dim], places.back());
  return view.along(places, view.dim());
}

}  // namespace

void antialias(Formula& f, const View& start, const View& end, c10::ArrayRef<Filtered> dims,
               bool is_gradient) {
  DimVector changed;
  for (const Filtered& along : dims) changed.push_back(along.dim);
  change_each_dim(f, start, end, changed,
                  [&](size_t which, const View& source, const View& target) {
                    const View from = with_dim_last(source, changed[which]);
                    const View to = with_dim_last(target, changed[which]);
                    if (is_gradient) {
                      Filter(dims[which], to.sizes.back(), from.sizes.back(), wide(to.dtype))
                          .transpose(f, from, to);
                    } else {
                      Filter(dims[which], from.sizes.back(), to.sizes.back(), wide(to.dtype))
                          .apply(f, from, to);
                    }
                  });
}

}  // namespace tk
