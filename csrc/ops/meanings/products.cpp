// Matrix products. Each walks [batch..., rows, columns, depth], and sums over the depth.

#include <ATen/ExpandUtils.h>

#include <numeric>

#include "ops/meanings/expression.h"
#include "ops/meanings/sections.h"

namespace tk {
namespace {

// Two tensors as torch.matmul takes them: vectors, matrices, or batches that broadcast.
class Product {
 public:
  // With `sums_batch` the batch's products are added up.
  Product(Formula& f, const View& left, const View& right, bool sums_batch = false)
      : f_(f), left_(left), right_(right) {
    f.check(left.dim() > 0 && right.dim() > 0,
            "both arguments need to be at least 1D, but they are ", left.dim(), "D and ",
            right.dim(), "D");
    const int64_t depth = left.sizes.back();
    f.check(depth == right.sizes[std::max<int64_t>(right.dim() - 2, 0)],
            "shapes cannot be multiplied (", c10::Join("x", left.sizes), " and ",
            c10::Join("x", right.sizes), ")");
    f.check(left.dtype == right.dtype, "expected both to have the same dtype, but got ", left.dtype,
            " and ", right.dtype, "; convert one with .to()");
    DimVector walked = at::infer_size_dimvector(batch_of(left), batch_of(right));
    batch_ = std::ssize(walked);
    if (left.dim() > 1) walked.push_back(left.sizes[left.dim() - 2]);
    if (right.dim() > 1) walked.push_back(right.sizes.back());
    first_kept_ = sums_batch ? batch_ : 0;
    sizes_.assign(walked.begin() + first_kept_, walked.end());
    f.require(left.dtype, kIntegers | kReals | kComplexes);
    if (walked.size() >= kMaxRank) f.refuse("it has too many dims");

    DimMask reduced;
    for (int64_t dim = 0; dim < first_kept_; ++dim) reduced.set(dim);
    reduced.set(walked.size());
    walked.push_back(depth);
    rank_ = std::ssize(walked);
    f.contracts();
    f.set_out_dtype(Formula::OutDtype::kSame);
    f.walk(walked, reduced);
  }

  [[nodiscard]] c10::IntArrayRef sizes() const { return sizes_; }

  [[nodiscard]] Expression zero() const { return {f_, f_.constant(0, wide(left_.dtype))}; }

  [[nodiscard]] Expression sum() const {
    // A missing tangent adds nothing, even beside an infinity.
    if (left_.is_zero || right_.is_zero) return zero();
    const int64_t depth = rank_ - 1;
    const Expression left = factor(left_, {batch_, depth});
    const Expression right = factor(right_, {depth, depth - 1});
    return (left * right).reduce(Reducer::kSum);
  }

  // A tensor that is broadcast to the result.
  [[nodiscard]] Expression addend(int argument) const {
    const View given = f_.view(argument);
    f_.check(at::is_expandable_to(given.sizes, sizes_), "a tensor of shape ",
             c10::IntArrayRef(given.sizes), " cannot be added to a product of shape ",
             c10::IntArrayRef(sizes_));
    return read_widened(f_, over_result(given), given.dtype);
  }

  void give(Value value, ScalarType dtype) const {
    f_.write(over_result(f_.result(0, dtype, sizes_)), value);
  }

 private:
  static c10::IntArrayRef batch_of(const View& view) {
    return c10::IntArrayRef(view.sizes).slice(0, std::max<int64_t>(view.dim() - 2, 0));
  }

  static DimVector dims_before(int64_t end, int64_t count) {
    DimVector dims(count);
    std::ranges::iota(dims, end - count);
    return dims;
  }

  // A matrix lies along `last`, and a vector along the depth.
  [[nodiscard]] Expression factor(const View& view, c10::IntArrayRef last) const {
    DimVector dims = dims_before(batch_, std::ssize(batch_of(view)));
    view.dim() > 1 ? dims.append(last.begin(), last.end()) : dims.push_back(rank_ - 1);
    return read_widened(f_, view.along(dims, rank_), view.dtype);
  }

  [[nodiscard]] View over_result(const View& view) const {
    return view.along(dims_before(rank_ - 1, view.dim()), rank_);
  }

  Formula& f_;
  View left_;
  View right_;
  DimVector sizes_;
  int64_t batch_ = 0;
  int64_t first_kept_ = 0;
  int64_t rank_ = 0;
};

// The arguments from `first` on, which must have these ranks and, as batches, one size.
Product product_of(Formula& f, int first, std::array<int64_t, 2> ranks, bool sums_batch = false) {
  View left = f.view(first);
  if (f.name() == "vdot" && c10::isComplexType(left.dtype)) left.conjugated = !left.conjugated;
  const View right = f.view(first + 1);
  f.check(left.dim() == ranks[0] && right.dim() == ranks[1], "expected tensors of ", ranks[0],
          " and ", ranks[1], " dims, but got ", left.dim(), " and ", right.dim());
  f.check(ranks[0] < 3 || left.sizes[0] == right.sizes[0],
          "the batches differ in size: ", c10::IntArrayRef(left.sizes), " and ",
          c10::IntArrayRef(right.sizes));
  return {f, left, right, sums_batch};
}

ScalarType product_dtype(Formula& f, int first) {
  const ScalarType given = f.dtype(first);
  const ScalarType asked = f.option("out_dtype", given);
  f.check(asked == given || asked == wide(given),
          "out_dtype must be the inputs' dtype, or float32 ", "for 16-bit floats, but it is ",
          asked, " for ", given);
  return asked;
}

template <int64_t kLeftRank, int64_t kRightRank>
void plain_product(Formula& f) {
  const Product product = product_of(f, 0, {kLeftRank, kRightRank});
  product.give(product.sum(), product_dtype(f, 0));
}

// beta * self + alpha * product. As in BLAS, what is scaled by 0 counts for nothing, even a NaN.
template <int64_t kLeftRank, int64_t kRightRank, bool kSumsBatch = false>
void added_product(Formula& f) {
  const Product product = product_of(f, 1, {kLeftRank, kRightRank}, kSumsBatch);
  if (kSumsBatch && f.in_place() && f.tensor(0).sizes() != product.sizes())
    f.refuse("aten resizes its first argument");
  const ScalarType dtype = product_dtype(f, 1);
  f.check(f.dtype(0) == f.dtype(1) || f.dtype(0) == dtype, "expected self to have the dtype ",
          dtype, ", but got ", f.dtype(0), "; convert it with .to()");
  const auto scaled = [&](const Expression& value, const char* name) {
    const int argument = *f.position(name);
    return f.equals(argument, 1) ? value : value * f.checked_scalar(argument, wide(dtype));
  };
  const Expression addend = product.addend(0);
  const bool has_terms = f.row_length() > 0 && !f.equals(*f.position("alpha"), 0);
  const Expression sum = has_terms ? scaled(product.sum(), "alpha") : product.zero();
  product.give(f.equals(*f.position("beta"), 0) ? sum : sum + scaled(addend, "beta"), dtype);
}

void matmul(Formula& f) {
  const Product product(f, f.view(0), f.view(1));
  product.give(product.sum(), f.dtype(0));
}

void linear(Formula& f) {
  const View weight = f.view(1);
  f.check(weight.dim() == 1 || weight.dim() == 2, "the weight must have 1 or 2 dims, but has ",
          weight.dim());
  const Product product(f, f.view(0), weight.dim() == 2 ? weight.along({1, 0}, 2) : weight);
  if (!f.has(2)) return product.give(product.sum(), weight.dtype);
  if (f.dtype(2) != weight.dtype || weight.dim() == 1)
    f.refuse("whether aten takes such a bias depends on the input's layout");
  product.give(product.sum() + product.addend(2), weight.dtype);
}

}  // namespace

Rows product_rows() {
  constexpr std::string_view kWithDtype = "default out dtype dtype_out";
  return {
      {"dot", kTensors, plain_product<1, 1>, kVulkanAlone, kMixes},
      {"vdot", kTensors, plain_product<1, 1>, kVulkanAlone, kMixes},
      {"mv", kTensors, plain_product<2, 1>, kVulkanAlone, kMixes},
      {"mm", kWithDtype, plain_product<2, 2>, kVulkanAlone, kMixes},
      {"bmm", kWithDtype, plain_product<3, 3>, kVulkanAlone, kMixes},
      {"addmv", kTensors, added_product<2, 1>, kVulkanAlone, kMixes},
      {"addmm", kWithDtype, added_product<2, 2>, kVulkanAlone, kMixes},
      {"baddbmm", kWithDtype, added_product<3, 3>, kVulkanAlone, kMixes},
      {"addbmm", kTensors, added_product<3, 3, true>, kVulkanAlone, kMixes},
      {"matmul", "default", matmul, kVulkanAlone, kMixes | kByParts},
      {"linear", "default", linear, kVulkanAlone, kMixes | kByParts},
  };
}

}  // namespace tk
