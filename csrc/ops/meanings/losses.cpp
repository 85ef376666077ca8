// Each loss is computed and summed in one program, and is rounded once, at the end.

#include "ops/meanings/losses.h"

#include <ATen/ExpandUtils.h>

#include "ops/layout.h"

namespace tk {
namespace {

// As PyTorch does, binary_cross_entropy keeps its logarithms and its gradient's divisor from these.
constexpr double kLeastLogarithm = -100;
constexpr double kLeastVariance = 1e-12F;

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

Expression with_weight(Formula& f, const Expression& term, int weight) {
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
  give_loss(f, with_weight(f, term, 2), f.dtype(0));
}

Value binary_cross_entropy_backward(Formula& f) {
  const ScalarType dtype = f.dtype(1);
  check_probabilities(f, 1);
  check_broadcasts(f, 0, 1);
  if (f.dtype(0) != dtype) f.refuse("the gradient and the input differ in dtype");
  const Expression guess = read_widened(f, 1, dtype);
  const Expression variance = ((-guess + 1) * guess).apply("maximum", kLeastVariance);
  const Expression slope = read_widened(f, 0, dtype) * (guess - f.read(2, dtype)) / variance;
  return (with_weight(f, slope, 3) * share_of(f, 1)).to(dtype);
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
  give_loss(f, with_weight(f, ((-target + 1) * logit) - likelihood, 2), f.dtype(1));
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
  };
}

}  // namespace tk
