// The negative log-likelihood of the classes that `target` names.

#include <numeric>

#include "ops/meanings/losses.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

// The arguments `self`, `target` and `weight`, which follow each other.
struct Classified {
  View scores;  // [classes, *targets.sizes]
  View targets;
  std::optional<View> weights;
};

View classes_first(const View& scores) {
  DimVector dims(scores.dim());
  std::ranges::iota(dims, 0);
  if (scores.dim() > 1) std::swap(dims[0], dims[1]);
  return scores.along(dims, scores.dim());
}

Classified classified(Formula& f, int self, int image_dims) {
  const View scores = f.view(self);
  Classified given{classes_first(scores), f.view(self + 1), std::nullopt};
  View& targets = given.targets;
  f.check(image_dims == 0 ? scores.dim() == 1 || scores.dim() == 2 : scores.dim() == image_dims + 2,
          "expected an input of ", image_dims == 0 ? "1 or 2" : "4", " dims, but got shape ",
          c10::IntArrayRef(scores.sizes));
  const c10::IntArrayRef samples = c10::IntArrayRef(given.scores.sizes).slice(1);
  if (samples.empty() && targets.dim() == 1) {
    TORCH_CHECK_VALUE(targets.numel() == 1, f.name(),
                      "(): For 1D input, 1D target must have size 1, but got ", targets.numel());
    targets = targets.as_strided({}, {});
  }
  if (targets.dim() < std::ssize(samples)) f.refuse("the target has too few dims");
  f.check(samples == c10::IntArrayRef(targets.sizes),
          "size mismatch (got input: ", c10::IntArrayRef(scores.sizes),
          ", target: ", c10::IntArrayRef(targets.sizes), ")");
  require_real(f, scores.dtype);
  f.check(targets.dtype == at::kLong || (targets.dtype == at::kByte && image_dims == 0),
          "expected a target of dtype Long, but got ", targets.dtype, "; convert it with .long()");
  const int64_t classes = given.scores.sizes.front();
  if (classes == 0) f.refuse("there are no classes");
  if (f.has(self + 2)) {
    const View& weights = given.weights.emplace(f.view(self + 2));
    f.check(
        weights.numel() == classes, "weight tensor should be defined either for all ", classes,
        " classes or no classes but got weight tensor of shape: ", c10::IntArrayRef(weights.sizes));
    f.check(weights.dtype == scores.dtype, "expected a weight of dtype ", scores.dtype,
            ", but got ", weights.dtype);
    if (weights.dim() != 1) f.refuse("the weights are no vector");
  }
  f.set_out_dtype(Formula::OutDtype::kSame);
  return given;
}

struct Sample {
  Expression counts;  // whether it is not ignored
  Expression label;   // in range, even so
  Expression weight;
};

Sample read_sample(Formula& f, const Classified& given) {
  const int64_t classes = given.scores.sizes.front();
  const Expression target(f, f.read(given.targets, at::kLong));
  const Expression counts = target.is("ne", f.option("ignore_index")->toInt());
  const Expression named = target.where(counts, 0);
  const Expression label(f, f.checked(named, is_within(named, classes),
                                      {.text = "Target {value} is out of bounds for {size} classes",
                                       .size = classes,
                                       .is_index_error = true}));
  const ScalarType real = wide(given.scores.dtype);
  return {counts, label,
          given.weights ? load_at(f, *given.weights, {{0, label}}).to(real)
                        : Expression(f, f.constant(1, real))};
}

// A walk over the samples, with a dim of size 1 for the classes.
void walk_samples(Formula& f, const Classified& given, bool reduces) {
  f.walk(given.scores.narrow(0, 0, 1).sizes, reduces ? DimMask().set() : DimMask());
}

template <int kImageDims>
void nll_loss(Formula& f) {
  const Classified given = classified(f, 0, kImageDims);
  const ScalarType dtype = given.scores.dtype;
  const bool reduces = reduction_of(f) != None || given.targets.dim() == 0;
  const View loss = f.result(0, dtype, reduces ? DimVector() : given.targets.sizes);
  const View total_weight = f.result(1, dtype, {});
  walk_samples(f, given, reduces);
  const auto [counts, label, weight] = read_sample(f, given);
  const Expression term = (-weight * load_at(f, given.scores, {{0, label}})).where(counts, 0);
  if (!reduces) {
    f.write(loss, term);
    f.walk({});
    return f.write(total_weight, f.constant(0, dtype));
  }
  const Expression sum = term.reduce(Reducer::kSum);
  const Expression total = weight.where(counts, 0).reduce(Reducer::kSum);
  f.write(loss, reduction_of(f) == Mean ? sum / total : sum);
  f.write(total_weight, total);
}

// Fills with zeros at full speed, and then stores one element for each sample.
template <int kImageDims>
void nll_loss_backward(Formula& f) {
  constexpr int kTotalWeight = 6;
  const Classified given = classified(f, 1, kImageDims);
  const ScalarType dtype = given.scores.dtype;
  const bool reduced = reduction_of(f) != None || given.targets.dim() == 0;
  const View gradient = f.view(0);
  f.check(reduced ? gradient.numel() == 1 : gradient.sizes == given.targets.sizes,
          "a grad_output of shape ", c10::IntArrayRef(gradient.sizes), " does not fit the loss");
  f.check(f.tensor(kTotalWeight).numel() == 1,
          "expected total_weight to have one element, but got ", f.tensor(kTotalWeight).sizes());
  f.check(gradient.dtype == dtype, "expected a grad_output of dtype ", dtype, ", but got ",
          gradient.dtype);
  const View result = classes_first(f.result(0, dtype, f.tensor(1).sizes()));
  f.walk(result.sizes);
  f.write(result, f.constant(0, dtype));

  walk_samples(f, given, /*reduces=*/false);
  const auto [counts, label, weight] = read_sample(f, given);
  Expression slope = -read_widened(f, reduced ? gradient.as_strided({}, {}) : gradient, dtype);
  if (reduction_of(f) == Mean)
    slope = slope / f.read(f.view(kTotalWeight).as_strided({}, {}), dtype);
  f.store(result, result.narrow(0, 0, 1), label * result.strides.front(), weight * slope, counts);
}

}  // namespace

Rows likelihood_rows() {
  return {
      {"nll_loss_forward", "default output", nll_loss<0>, kOnVulkan, kMixes},
      {"nll_loss2d_forward", "default output", nll_loss<2>, kOnVulkan, kMixes},
      {"nll_loss_backward", kGradients, nll_loss_backward<0>, kOnVulkan, kMixes},
      {"nll_loss2d_backward", kGradients, nll_loss_backward<2>, kOnVulkan, kMixes},
  };
}

}  // namespace tk
