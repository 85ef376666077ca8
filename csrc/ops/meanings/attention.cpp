#include "ops/meanings/attention.h"

#include <c10/util/strides.h>

#include <numeric>

#include "ops/meanings/rows.h"

namespace tk::attention {
namespace {

// The rows of a temporary start at multiples of this many elements: a vector of 16-bit floats.
constexpr int64_t kRowAlignment = 8;

// `view` with `rank` dims, of which its last two are `rows` and `columns` from the end. Its others
// end just before the last `matrix_dims`.
View placed(const View& view, int64_t rank, int64_t matrix_dims, int64_t rows, int64_t columns) {
  DimVector dims(view.dim());
  std::ranges::iota(dims, rank - matrix_dims - (view.dim() - 2));
  dims[view.dim() - 2] = rank - rows;
  dims[view.dim() - 1] = rank - columns;
  return view.along(dims, rank);
}

View transposed(const View& view) { return placed(view, view.dim(), 2, 1, 2); }

// Walks what `views`, which have one rank, broadcast to, and sums over the dims that the first
// lacks. Where several heads share one, the heads are split in two, and the shared are broadcast:
//
//   query  [6]  ->  [2, 3]
//   key    [2]  ->  [2, 1]
void walk_over(Formula& f, std::span<View> views) {
  DimVector sizes;
  DimMask reduced;
  for (int64_t dim = 0; dim < views.front().dim(); ++dim) {
    int64_t size = 1;
    for (const View& view : views) size = std::max(size, view.sizes[dim]);
    const auto shared = std::ranges::find_if(
        views, [&](const View& view) { return view.sizes[dim] != 1 && view.sizes[dim] != size; });
    if (shared != views.end()) {
      size = shared->sizes[dim];
      for (View& view : views) {
        const int64_t outer = std::min(view.sizes[dim], size);
        view = view.unflatten(dim, {outer, view.sizes[dim] / outer});
      }
    }
    sizes.push_back(size);
    reduced[dim] = views.front().sizes[dim] < size;
  }
  f.walk(sizes, reduced);
}

// What becomes of a sum before it is written.
struct Ending {
  double scale = 1;
  std::optional<View> row_scales;
  bool adds = false;
};

// result = a @ b, summed also over the batch dims that the result lacks.
void multiply(Formula& f, const View& result, const View& a, const View& b,
              const Ending& ending = {}) {
  const int64_t rank = std::max({result.dim(), a.dim(), b.dim()}) + 1;
  // The walk ends in the result's rows, its columns, and the depth.
  std::vector views{placed(result, rank, 3, 3, 2), placed(a, rank, 3, 3, 1),
                    placed(b, rank, 3, 1, 2)};
  if (ending.row_scales) views.push_back(placed(*ending.row_scales, rank, 3, 3, 2));
  walk_over(f, views);
  const Expression left = read_widened(f, views[1], a.dtype);
  Expression sum = (left * read_widened(f, views[2], b.dtype)).reduce(Reducer::kSum);
  if (ending.scale != 1) sum = sum * ending.scale;
  if (ending.row_scales) sum = sum * f.read(views[3], sum.dtype());
  if (ending.adds) sum = sum + f.read(views[0], sum.dtype());
  f.write(views[0], sum);
}

// The scores of a block: for each query of each head, a row with an element for each key.
class Scores {
 public:
  explicit Scores(Formula& f)
      : f_(f),
        real_(wide(f.dtype(kQuery))),
        sizes_(joint_batch(f.tensor(kQuery).sizes(), f.tensor(kKey).sizes())) {
    sizes_.append({f.tensor(kQuery).size(-2), f.tensor(kKey).size(-2)});
  }

  [[nodiscard]] double scale() const { return f_.option("scale")->toDouble(); }
  [[nodiscard]] double dropout() const { return f_.option("dropout")->toDouble(); }
  /// What dropout multiplies the weights that it keeps by.
  [[nodiscard]] double boost() const { return dropout() < 1 ? 1 / (1 - dropout()) : 0; }

  [[nodiscard]] View temporary(ScalarType dtype) const {
    DimVector padded = sizes_;
    padded.back() = round_up(padded.back(), kRowAlignment);
    return f_.temporary(dtype, padded).narrow(last(), 0, sizes_.back());
  }

  [[nodiscard]] View temporary_for_rows() const {
    DimVector sizes = sizes_;
    sizes.back() = 1;
    return f_.temporary(real_, sizes);
  }

  /// The product of each row of one argument with each of another, in at least float32.
  [[nodiscard]] View products(Argument rows, Argument columns) const {
    const View result = temporary(real_);
    multiply(f_, result, f_.view(rows), transposed(f_.view(columns)));
    return result;
  }

  /// Walks the rows. Gives exp(score - the row's greatest), and the reciprocal of the sum of those.
  /// Both are 0 in a row that is wholly masked.
  [[nodiscard]] std::array<Expression, 2> exponentials(const View& products) const {
    const DimMask keys = DimMask().set(last());
    f_.walk(sizes_, keys);
    const Expression x = masked(read_widened(f_, products, real_) * scale());
    const auto [peak, sum] = peak_and_sum(f_, x, has_short_rows(f_, products, keys));
    const Expression sees = peak.is("ne", -INFINITY);
    return {(x - peak).apply("decay").where(sees, 0), sum.apply("reciprocal").where(sees, 0)};
  }

  /// Whether dropout keeps each weight. To be called once, in a walk over the scores.
  [[nodiscard]] std::optional<Value> kept() const {
    if (dropout() == 0) return std::nullopt;
    const Value word =
        f_.apply_costly("random_word", at::kInt,
                        {f_.index(c10::contiguous_strides(sizes_), at::kInt),
                         f_.constant(0, at::kInt), f_.drawn_word(), f_.drawn_word()});
    return Expression(f_, f_.apply("random_fraction", at::kFloat, {word})).is("ge", dropout());
  }

 private:
  [[nodiscard]] int64_t last() const { return std::ssize(sizes_) - 1; }

  [[nodiscard]] Expression masked(Expression x) const {
    if (f_.has(kMask) && f_.dtype(kMask) == at::kBool) {
      x = x + x.like(0).where(f_.read(f_.view(kMask), at::kBool), -INFINITY);
    } else if (f_.has(kMask)) {
      x = x + f_.read(f_.view(kMask), real_);
    }
    const c10::IValue* const diagonal = f_.option("diagonal");
    if (diagonal == nullptr) return x;
    const Expression query(f_, f_.index_along(last() - 1, at::kInt));
    const Expression key(f_, f_.index_along(last(), at::kInt));
    return x.where(key.is("le", query + diagonal->toInt()), -INFINITY);
  }

  Formula& f_;
  ScalarType real_;
  DimVector sizes_;
};

void write_mask_gradient(Formula& f, const View& slopes, bool adds) {
  const View gradient = f.view(kMaskGradient);
  DimVector dims(gradient.dim());
  std::ranges::iota(dims, slopes.dim() - gradient.dim());
  std::array views{gradient.along(dims, slopes.dim()), slopes};
  walk_over(f, views);
  const Expression sum = read_widened(f, views[1], slopes.dtype).reduce(Reducer::kSum);
  f.write(views[0], adds ? sum + f.read(views[0], sum.dtype()) : sum);
}

}  // namespace

DimVector joint_batch(c10::IntArrayRef a, c10::IntArrayRef b) {
  if (a.size() < b.size()) std::swap(a, b);
  DimVector sizes(a.begin(), a.end() - 2);
  for (size_t dim = 0; dim < b.size() - 2; ++dim) {
    int64_t& size = sizes[a.size() - b.size() + dim];
    size = std::max(size, b[dim]);
  }
  return sizes;
}

// The weights are divided by their sum only in the second product. In 16 bits, those of a long row
// would otherwise be denormal.
void forward(Formula& f) {
  const Scores scores(f);
  const View weights = scores.temporary(f.dtype(kQuery));
  const View row_scales = scores.temporary_for_rows();
  const auto [exponential, share] = scores.exponentials(scores.products(kQuery, kKey));
  const std::optional<Value> kept = scores.kept();
  f.write(weights, kept ? exponential.where(*kept, 0) : exponential);
  f.write(row_scales, kept ? share * scores.boost() : share);
  multiply(f, f.view(kOutput), weights, f.view(kValue), {.row_scales = row_scales});
}

void backward(Formula& f) {
  const Scores scores(f);
  const bool adds = f.option("adds")->toBool();
  const View weights = scores.temporary(f.dtype(kQuery));
  const View slopes = scores.temporary(f.dtype(kQuery));  // the scores' gradient
  std::optional<View> weights_gradient;
  if (f.has(kQueryGradient) || f.has(kKeyGradient) || f.has(kMaskGradient))
    weights_gradient = scores.products(kOutput, kValue);

  const auto [exponential, share] = scores.exponentials(scores.products(kQuery, kKey));
  const Expression weight = exponential * share;
  const std::optional<Value> kept = scores.kept();
  const auto dropped = [&](const Expression& x) {
    return kept ? (x * scores.boost()).where(*kept, 0) : x;
  };
  if (f.has(kValueGradient)) f.write(weights, dropped(weight));
  if (weights_gradient) {
    const Expression gradient = dropped(read_widened(f, *weights_gradient, weight.dtype()));
    const Expression mean = (exponential * gradient).reduce(Reducer::kSum) * share;
    f.write(slopes, weight * (gradient - mean));
  }

  if (f.has(kValueGradient))
    multiply(f, f.view(kValueGradient), transposed(weights), f.view(kOutput), {.adds = adds});
  if (f.has(kQueryGradient))
    multiply(f, f.view(kQueryGradient), slopes, f.view(kKey), {.scale = scores.scale()});
  if (f.has(kKeyGradient)) {
    multiply(f, f.view(kKeyGradient), transposed(slopes), f.view(kQuery),
             {.scale = scores.scale(), .adds = adds});
  }
  if (f.has(kMaskGradient)) write_mask_gradient(f, slopes, adds);
}

void dropout_factors(Formula& f) {
  const Scores scores(f);
  const View factors = f.view(kMaskGradient);
  f.walk(factors.sizes);
  const Expression boost(f, f.constant(scores.boost(), factors.dtype));
  f.write(factors, boost.where(scores.kept().value(), 0));
}

}  // namespace tk::attention
