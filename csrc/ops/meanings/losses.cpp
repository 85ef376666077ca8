// Each loss is computed and summed in one program, and is rounded once, at the end.

#include <ATen/ExpandUtils.h>
#include <ATen/core/Reduction.h>

#include <numeric>

#include "ops/layout.h"
#include "ops/meanings/elementwise.h"
#include "ops/meanings/expression.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

using at::Reduction::Mean;
using at::Reduction::None;
using at::Reduction::Sum;

// As PyTorch does, binary_cross_entropy keeps its logarithms and its gradient's divisor from these.
constexpr double kLeastLogarithm = -100;
constexpr double kLeastVariance = 1e-12F;

int64_t reduction_of(const Formula& f) {
  const int64_t reduction = f.option("reduction")->toInt();
  f.check(reduction == None || reduction == Mean || reduction == Sum,
          "reduction must be 0 (none), 1 (mean) or 2 (sum), but got ", reduction);
  return reduction;
}

void require_real(Formula& f, ScalarType dtype) {
  refuse_complex(f, dtype);
  f.require(dtype, kReals);
  f.depends_on_position();
}

void walk_terms(Formula& f, c10::IntArrayRef sizes) {
  f.walk(sizes, reduction_of(f) == None ? DimMask() : DimMask().set());
}

void give_loss(Formula& f, const Expression& term, ScalarType dtype) {
  if (reduction_of(f) == None) return f.give(0, term.to(dtype));
  const Expression sum = term.reduce(Reducer::kSum);
  f.write(f.result(0, dtype, {}), (reduction_of(f) == Mean ? sum / f.row_length() : sum).to(dtype));
}

// What a term counts for in a loss over the elements of `self`.
double share_of(const Formula& f, int self) {
  return reduction_of(f) == Mean ? 1 / static_cast<double>(f.tensor(self).numel()) : 1;
}

void lay_out_like(Formula& f, int argument) {
  f.set_strides(strides_like(f.tensor(argument), c10::MemoryFormat::Preserve));
}

void check_broadcasts(const Formula& f, int argument, int onto) {
  if (!f.has(argument)) return;
  f.check(at::is_expandable_to(f.tensor(argument).sizes(), f.tensor(onto).sizes()),
          "a tensor of shape ", f.tensor(argument).sizes(), " does not broadcast to ",
          f.tensor(onto).sizes());
}

Expression weighted(Formula& f, const Expression& term, int weight) {
  return f.has(weight) ? term * f.read(weight, term.dtype()) : term;
}

// Losses of the difference between `self` and `target`.

Expression difference(Formula& f, int self, ScalarType dtype) {
  require_real(f, dtype);
  const Expression value = read_widened(f, self, dtype);
  return value - read_widened(f, self + 1, dtype);
}

Expression walk_differences(Formula& f) {
  walk_terms(f, at::infer_size_dimvector(f.tensor(0).sizes(), f.tensor(1).sizes()));
  return difference(f, 0, f.promote({0, 1}));
}

void mse_loss(Formula& f) {
  const Expression error = walk_differences(f);
  give_loss(f, error * error, f.promote({0, 1}));
}

void smooth_l1_loss(Formula& f) {
  const double beta = f.option("beta")->toDouble();
  f.check(beta >= 0, "beta must not be negative, but got ", beta);
  const Expression size = walk_differences(f).apply("abs");
  give_loss(f, (size * 0.5 * size / beta).where(size.is("lt", beta), size - (beta / 2)),
            f.promote({0, 1}));
}

void huber_loss(Formula& f) {
  const double delta = f.option("delta")->toDouble();
  f.check(delta > 0, "delta must be positive, but got ", delta);
  const Expression size = walk_differences(f).apply("abs");
  f.check(c10::isFloatingType(f.dtype(0)), "result type ", f.promote({0, 1}),
          " can't be cast to the input's type ", f.dtype(0));
  if (at::is_expandable_to(f.tensor(1).sizes(), f.tensor(0).sizes())) lay_out_like(f, 0);
  give_loss(f, (size * 0.5 * size).where(size.is("lt", delta), (size - (delta / 2)) * delta),
            f.dtype(0));
}

// `slope` turns the difference into the derivative of its term.
Value difference_backward(Formula& f, bool promotes, const auto& slope) {
  if (!promotes && (f.dtype(0) != f.dtype(1) || f.dtype(2) != f.dtype(1)))
    f.refuse("the tensors differ in dtype; convert them with .to()");
  for (const int other : {0, 2}) {
    if (!at::is_expandable_to(f.tensor(other).sizes(), f.tensor(1).sizes()))
      f.refuse("the gradient would not have the input's shape");
  }
  const ScalarType dtype = f.promote({0, 1, 2});
  f.set_contiguous();
  const Expression share = slope(difference(f, 1, dtype)) * share_of(f, 1);
  return (share * read_widened(f, 0, dtype)).to(f.dtype(1));
}

Value mse_loss_backward(Formula& f) {
  return difference_backward(f, /*promotes=*/false,
                             [](const Expression& error) { return error + error; });
}

Value smooth_l1_loss_backward(Formula& f) {
  const double beta = f.option("beta")->toDouble();
  return difference_backward(f, /*promotes=*/true, [&](const Expression& error) {
    return error.apply("sgn").where(error.apply("abs").is("gt", beta), error / beta);
  });
}

Value huber_loss_backward(Formula& f) {
  const double delta = f.option("delta")->toDouble();
  return difference_backward(f, /*promotes=*/false, [&](const Expression& error) {
    return error.apply("maximum", -delta).apply("minimum", delta);
  });
}

// Binary losses.

// `self`, `target` and `weight` follow each other.
void check_probabilities(Formula& f, int self) {
  if (f.tensor(self).sizes() != f.tensor(self + 1).sizes() || f.dtype(self) != f.dtype(self + 1))
    f.refuse("the input and the target differ in shape or dtype");
  require_real(f, f.dtype(self));
  check_broadcasts(f, self + 2, self);
  f.set_out_dtype(Formula::OutDtype::kSame);
  lay_out_like(f, self);
}

Expression read_probability(Formula& f, int argument, std::string_view name) {
  const Expression value = read_widened(f, argument, f.dtype(argument));
  const Complaint complaint{
      .text = c10::str("all elements of ", name, " should be between 0 and 1, but one is {value}")};
  return {f,
          f.checked(value, value.is("ge", 0).apply("bitwise_and", value.is("le", 1)), complaint)};
}

void binary_cross_entropy(Formula& f) {
  check_probabilities(f, 0);
  walk_terms(f, f.tensor(0).sizes());
  const Expression guess = read_probability(f, 0, "input");
  const Expression target = read_probability(f, 1, "target");
  const auto logarithm = [&](std::string_view function, const Expression& x) {
    return Expression(f, apply_math(f, Cost::kDozens, function, x.dtype(), {x}))
        .apply("maximum", kLeastLogarithm);
  };
  const Expression term =
      ((target - 1) * logarithm("log1p", -guess)) - (target * logarithm("log", guess));
  give_loss(f, weighted(f, term, 2), f.dtype(0));
}

Value binary_cross_entropy_backward(Formula& f) {
  const ScalarType dtype = f.dtype(1);
  check_probabilities(f, 1);
  check_broadcasts(f, 0, 1);
  if (f.dtype(0) != dtype) f.refuse("the gradient and the input differ in dtype");
  const Expression guess = read_widened(f, 1, dtype);
  const Expression variance = ((-guess + 1) * guess).apply("maximum", kLeastVariance);
  const Expression slope = read_widened(f, 0, dtype) * (guess - f.read(2, dtype)) / variance;
  return (weighted(f, slope, 3) * share_of(f, 1)).to(dtype);
}

// aten's own takes up to eleven operators. It works in place on 1 - target, which so gives the
// result its dtype and layout.
void binary_cross_entropy_with_logits(Formula& f) {
  f.check(c10::isFloatingType(f.dtype(1)), "result type ", floating(f.dtype(0)),
          " can't be cast to the target's type ", f.dtype(1), "; convert the target with .float()");
  require_real(f, f.dtype(0));
  for (const int other : {0, 2, 3}) check_broadcasts(f, other, 1);
  const ScalarType real = wide(c10::promoteTypes(f.dtype(0), f.dtype(1)));
  walk_terms(f, f.tensor(1).sizes());
  lay_out_like(f, 1);
  const Expression logit(f, f.read(0, real));
  const Expression target(f, f.read(1, real));
  Expression likelihood(f, apply_math(f, Cost::kDozens, "log_sigmoid", real, {logit}));
  if (f.has(3)) likelihood = likelihood * (((target.like(f.read(3, real)) - 1) * target) + 1);
  give_loss(f, weighted(f, ((-target + 1) * logit) - likelihood, 2), f.dtype(1));
}

// The negative log-likelihood of the classes that `target` names.

// The arguments `self`, `target` and `weight`, which follow each other.
struct Classified {
  View scores;  // [classes, *targets.sizes]
  View targets;
  std::optional<View> weights;
};

View classes_first(const View& scores) {
  DimVector dims(scores.dim());
  std::iota(dims.begin(), dims.end(), 0);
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

Rows loss_rows() {
  return {
      {"mse_loss", kTensors, mse_loss, kInternal, kMixes},
      {"smooth_l1_loss", kTensors, smooth_l1_loss, kInternal, kMixes},
      {"huber_loss", kTensors, huber_loss, kInternal, kMixes},
      {"binary_cross_entropy", kTensors, binary_cross_entropy, kOnVulkan, kMixes},
      {"binary_cross_entropy_with_logits", "default", binary_cross_entropy_with_logits, kInternal,
       kMixes},
      {"mse_loss_backward", kGradients, mse_loss_backward},
      {"smooth_l1_loss_backward", kGradients, smooth_l1_loss_backward},
      {"huber_loss_backward", kTensors, huber_loss_backward},
      {"binary_cross_entropy_backward", kGradients, binary_cross_entropy_backward},
      {"nll_loss_forward", "default output", nll_loss<0>, kOnVulkan, kMixes},
      {"nll_loss2d_forward", "default output", nll_loss<2>, kOnVulkan, kMixes},
      {"nll_loss_backward", kGradients, nll_loss_backward<0>, kOnVulkan, kMixes},
      {"nll_loss2d_backward", kGradients, nll_loss_backward<2>, kOnVulkan, kMixes},
  };
}

}  // namespace tk
