// cdist and weight normalization, which are both vector norms with more around them.

#include <ATen/ExpandUtils.h>

#include <cmath>

#include "ops/meanings/rows.h"

namespace tk {
namespace {

// A walk of [batch..., points of x1, points of x2, coordinates].
class Pairs {
 public:
  explicit Pairs(const Formula& f)
      : x1_(f.view(f.position("x1").value())),
        x2_(f.view(f.position("x2").value())),
        order_(f.option("p", 2.0)) {
    f.check(x1_.dim() >= 2 && x2_.dim() >= 2 && x1_.sizes.back() == x2_.sizes.back(),
            "X1 and X2 must have at least 2 dims, and the same number of columns, but got ",
            c10::IntArrayRef(x1_.sizes), " and ", c10::IntArrayRef(x2_.sizes));
    f.check(c10::isFloatingType(x1_.dtype) && x2_.dtype == x1_.dtype,
            "X1 and X2 must have one floating-point dtype, but got ", x1_.dtype, " and ",
            x2_.dtype);
    f.check(order_ >= 0, "cdist only supports non-negative p values, but got ", order_);
    x1_ = with_dim_before(x1_, 1);
    x2_ = with_dim_before(x2_, 2);
    sizes_ = at::infer_size_dimvector(x1_.sizes, x2_.sizes);
  }

  /// With a dim of size 1 before its last `count`.
  static View with_dim_before(const View& view, int64_t count) {
    return view.unsqueeze(DimMask().set(view.dim() - count), view.dim() + 1);
  }

  [[nodiscard]] double order() const { return order_; }

  [[nodiscard]] DimVector sizes_without(int64_t from_end) const {
    DimVector sizes = sizes_;
    sizes.erase(sizes.end() - 1 - from_end);
    return sizes;
  }

  /// Begins the walk, with that dim reduced, and declares the result. Gives it, and x1 - x2.
  std::pair<View, Expression> walk(Formula& f, int64_t from_end) const {
    const View result = f.result(0, x1_.dtype, sizes_without(from_end));
    f.walk(sizes_, DimMask().set(sizes_.size() - 1 - from_end));
    return {with_dim_before(result, from_end),
            read_widened(f, x1_, x1_.dtype) - read_widened(f, x2_, x1_.dtype)};
  }

 private:
  View x1_;
  View x2_;
  double order_;
  DimVector sizes_;
};

void distances(Formula& f) {
  const Pairs pairs(f);
  const auto [result, difference] = pairs.walk(f, 0);
  if (f.row_length() == 0) return f.write(result, difference.like(0));
  const Expression size = difference.apply("abs");
  const Expression is_number = size.is("eq", size);
  // Unlike in a vector's norm, a NaN spoils a count, and is never the largest.
  if (pairs.order() == 0)
    return f.write(result, size.apply("sgn").where(is_number, size).reduce(Reducer::kSum));
  f.write(result,
          norm_of(f, std::isinf(pairs.order()) ? size.where(is_number, 0) : size, pairs.order()));
}

void distances_backward(Formula& f) {
  const Pairs pairs(f);
  const auto [result, difference] = pairs.walk(f, 1);
  const auto read_pairs = [&](int argument) {
    const View view = f.view(argument);
    f.check(view.sizes == pairs.sizes_without(0) && view.dtype == result.dtype,
            "expected the shape and dtype of the distances, but got ", c10::IntArrayRef(view.sizes),
            " and ", view.dtype);
    return read_widened(f, Pairs::with_dim_before(view, 0), view.dtype);
  };
  const Expression gradient = read_pairs(0);
  const Expression distance = read_pairs(f.position("cdist").value());
  const double order = pairs.order();
  const Expression size = difference.apply("abs");
  const Expression share = size / distance;
  const Expression slope =
      order == 1   ? size.like(1)
      : order == 2 ? share
      : std::isinf(order)
          ? size.like(size.to(result.dtype).is("eq", distance))
          : Expression(f, f.apply_costly("pow", size.dtype(), {share, size.like(order - 1)}));
  const Expression term = (gradient * difference.apply("sgn") * slope).where(size.is("ne", 0), 0);
  f.write(result,
          order == 0 ? term.like(0) : term.where(distance.is("ne", 0), 0).reduce(Reducer::kSum));
}

// Begins a walk of `v`, whose rows are its slices along `dim`. `g` has an element for each.
void walk_slices(Formula& f, const View& v, const View& g) {
  const auto dim = f.option<int64_t>("dim", 0);
  f.require(v.dtype, kReals);
  if (dim < 0 || dim >= v.dim()) f.refuse("the dim is out of range");
  DimVector sizes(v.dim(), 1);
  sizes[dim] = v.sizes[dim];
  if (g.sizes != sizes || g.dtype != v.dtype) f.refuse("g is not like the norms of v");
  f.walk(v.sizes, (~DimMask() >> (kMaxRank - v.dim())).reset(dim));
}

void weight_norm(Formula& f) {
  const View v = f.view(0);
  const View g = f.view(1);
  walk_slices(f, v, g);
  const Expression x = read_widened(f, v, v.dtype);
  const Expression norm = norm_of(f, x.apply("abs"), 2);
  f.write(f.result(0, v.dtype, v.sizes), x * (read_widened(f, g, g.dtype) / norm));
  f.write(f.result(1, wide(g.dtype), g.sizes), norm);
}

void weight_norm_backward(Formula& f) {
  const View gradient = f.view(0);
  const View v = f.view(1);
  const View g = f.view(2);
  const View norms = f.view(3);
  if (gradient.sizes != v.sizes || norms.sizes != g.sizes) f.refuse("the shapes do not fit");
  walk_slices(f, v, g);
  const Expression x = read_widened(f, v, v.dtype);
  const Expression incoming = read_widened(f, gradient, v.dtype);
  const Expression norm = read_widened(f, norms, wide(v.dtype));
  const Expression along_v = (incoming * x).reduce(Reducer::kSum) / norm;
  f.write(f.result(0, v.dtype, v.sizes),
          (incoming - (x * (along_v / norm))) * (read_widened(f, g, g.dtype) / norm));
  f.write(f.result(1, g.dtype, g.sizes), along_v);
}

}  // namespace

Rows distance_rows() {
  return {
      {"_cdist_forward", "default", distances, kOnVulkan, kMixes},
      {"_cdist_backward", "default", distances_backward, kOnVulkan, kMixes},
      {"_weight_norm_interface", "default", weight_norm, kOnVulkan, kMixes},
      {"_weight_norm_interface_backward", "default", weight_norm_backward, kOnVulkan, kMixes},
  };
}

}  // namespace tk
