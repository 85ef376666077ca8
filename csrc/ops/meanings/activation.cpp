// The formulas are in kernels/activations.h. relu and hardtanh are clamps, in selection.cpp.

#include <ATen/ExpandUtils.h>

#include <cmath>

#include "ops/meanings/elementwise.h"

namespace tk {
namespace {

using enum Cost;

Value read_input(Formula& f) {
  f.depends_on_position();
  return read_unpromoted(f, kReals);
}

// The dtype of a backward operator: that of its gradient and of what the forward one saved.
ScalarType gradient_dtype(Formula& f, int saved = 1) {
  const ScalarType dtype = f.promote({0, saved});
  refuse_complex(f, dtype);
  f.require(dtype, kReals);
  f.depends_on_position();
  return dtype;
}

Value parameter(Formula& f, int argument, ScalarType dtype) {
  return f.checked_scalar(argument, wide(dtype));
}

// An in-place activation saves its result, whose sign tells its input's only if the slope is not
// negative.
void check_slope_of_result(Formula& f, int slope) {
  f.check(f.number(slope).toDouble() >= 0,
          "the gradient of an in-place activation needs a slope that is not negative, but got ",
          f.given(slope), "; call the out-of-place version instead");
}

template <Cost kCost>
Value plain(Formula& f) {
  return apply_math(f, kCost, f.name(), f.dtype(0), {read_input(f)});
}

template <Cost kCost>
Value plain_backward(Formula& f) {
  const ScalarType dtype = gradient_dtype(f);
  return apply_math(f, kCost, f.name(), dtype, {f.read(0, dtype), f.read(1, dtype)});
}

// For the two functions whose gradient takes complex numbers too.
Value analytic_backward(Formula& f) {
  const ScalarType dtype = f.promote({0, 1});
  if (!c10::isComplexType(dtype)) return plain_backward<kFew>(f);
  return f.apply(f.name(), dtype, {f.read(0, dtype), f.read(1, dtype)});
}

Value silu(Formula& f) {
  f.require(f.dtype(0), kReals | kComplexes);
  f.depends_on_position();
  return apply_math(f, kFew, "silu", f.dtype(0), {read_unpromoted(f, ~0)});
}

Value mish_backward(Formula& f) {
  if (f.dtype(0) != f.dtype(1)) f.refuse("the two tensors differ in dtype; convert one with .to()");
  return plain_backward<kDozens>(f);
}

bool approximates_with_tanh(const Formula& f) {
  const std::string_view form = f.option("approximate")->toStringView();
  f.check(form == "none" || form == "tanh",
          "approximate argument must be either none or tanh, but got '", form, "'");
  return form == "tanh";
}

Value gelu(Formula& f) {
  const std::string_view function = approximates_with_tanh(f) ? "gelu_tanh" : "gelu";
  return apply_math(f, kFew, function, f.dtype(0), {read_input(f)});
}

Value gelu_backward(Formula& f) {
  const std::string_view function = approximates_with_tanh(f) ? "gelu_tanh_backward" : f.name();
  const ScalarType dtype = gradient_dtype(f);
  return f.apply_costly(function, dtype, {f.read(0, dtype), f.read(1, dtype)});
}

// `otherwise` where the argument `x` is above the threshold.
Value thresholded(Formula& f, int x, int otherwise, int threshold, std::optional<int> value) {
  const ScalarType dtype = f.promote({x, otherwise});
  f.require(dtype, kIntegers | kReals);
  const Value self = f.read(x, dtype);
  const Value kept = otherwise == x ? self : f.read(otherwise, dtype);
  const Value is_cut = f.apply("le", at::kBool, {self, f.checked_scalar(threshold, dtype)});
  return f.apply("where", dtype,
                 {is_cut, value ? f.checked_scalar(*value, dtype) : f.constant(0, dtype), kept});
}

Value threshold(Formula& f) { return thresholded(f, 0, 0, 1, 2); }
Value threshold_backward(Formula& f) { return thresholded(f, 1, 0, 2, std::nullopt); }

Value leaky_relu(Formula& f) {
  const Value self = read_input(f);
  return f.apply("leaky_relu", f.dtype(0), {self, self, parameter(f, 1, f.dtype(0))});
}

Value leaky_relu_backward(Formula& f) {
  if (f.option("self_is_result", false)) check_slope_of_result(f, 2);
  const ScalarType dtype = gradient_dtype(f);
  return f.apply("leaky_relu", dtype, {f.read(1, dtype), f.read(0, dtype), parameter(f, 2, dtype)});
}

// These take no promotion, and their result has the shape of `like`.
void check_alike(Formula& f, int like, std::initializer_list<int> others) {
  for (const int other : others) {
    f.check(f.dtype(other) == f.dtype(like), "expected tensors of one dtype, but got ",
            f.dtype(like), " and ", f.dtype(other));
    if (!at::is_expandable_to(f.tensor(other).sizes(), f.tensor(like).sizes()))
      f.refuse("its tensors broadcast to a larger shape; expand() them first");
  }
}

Value prelu(Formula& f) {
  check_alike(f, 0, {1});
  allocates_like(f, 0);
  const Value self = read_input(f);
  return f.apply("leaky_relu", f.dtype(0), {self, self, f.read(1, f.dtype(0))});
}

void prelu_backward(Formula& f) {
  check_alike(f, 1, {0, 2});
  const ScalarType dtype = gradient_dtype(f);
  const Value self = f.read(1, dtype);
  const Value weight = f.read(2, dtype);
  const Value gradient = f.read(0, dtype);
  const Value zero = f.constant(0, dtype);
  f.give(0, f.apply("leaky_relu", dtype, {self, gradient, weight}));
  f.give(1, f.apply("where", dtype,
                    {f.apply("gt", at::kBool, {self, zero}), zero,
                     f.apply("mul", dtype, {self, gradient})}));
}

Value hardtanh_backward(Formula& f) {
  const ScalarType dtype = gradient_dtype(f);
  return f.apply(
      "hardtanh_backward", dtype,
      {f.read(0, dtype), f.read(1, dtype), parameter(f, 2, dtype), parameter(f, 3, dtype)});
}

Value hardshrink(Formula& f) {
  const Value self = read_input(f);
  return f.apply("hardshrink", f.dtype(0), {self, self, f.checked_scalar(1, f.dtype(0))});
}

Value softshrink(Formula& f) {
  const Value self = read_input(f);
  const double reach = f.number(1).toDouble();
  f.check(reach >= 0 && std::isfinite(reach), "lambda must be finite and not negative, but got ",
          f.given(1));
  return f.apply("softshrink", f.dtype(0), {self, f.checked_scalar(1, f.dtype(0))});
}

Value shrink_backward(Formula& f) {
  const ScalarType dtype = gradient_dtype(f);
  return f.apply("hardshrink", dtype,
                 {f.read(0, dtype), f.read(1, dtype), f.checked_scalar(2, dtype)});
}

Value softplus(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  return f.apply_costly("softplus", dtype,
                        {read_input(f), parameter(f, 1, dtype), parameter(f, 2, dtype)});
}

Value softplus_backward(Formula& f) {
  const ScalarType dtype = gradient_dtype(f);
  return f.apply_costly(
      "softplus_backward", dtype,
      {f.read(0, dtype), f.read(1, dtype), parameter(f, 2, dtype), parameter(f, 3, dtype)});
}

Value elu(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  return apply_math(
      f, kFew, "elu", dtype,
      {read_input(f), parameter(f, 1, dtype), parameter(f, 2, dtype), parameter(f, 3, dtype)});
}

Value celu(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  f.check(!f.equals(1, 0), "ZeroDivisionError: alpha cannot be 0 for CELU");
  const Derive inverse = [](const c10::Scalar& alpha) { return c10::Scalar(1 / alpha.toDouble()); };
  return apply_math(f, kFew, "elu", dtype,
                    {read_input(f), parameter(f, 1, dtype), f.constant(1, wide(dtype)),
                     f.checked_scalar(1, wide(dtype), inverse)});
}

Value elu_backward(Formula& f) {
  constexpr int kSaved = 5;
  const bool from_result = f.option("is_result", false);
  if (from_result) check_slope_of_result(f, 1);
  const ScalarType dtype = gradient_dtype(f, kSaved);
  return apply_math(f, kFew, from_result ? "elu_backward_from_result" : "elu_backward", dtype,
                    {f.read(0, dtype), f.read(kSaved, dtype), parameter(f, 1, dtype),
                     parameter(f, 2, dtype), parameter(f, 3, dtype)});
}

// The second result is for the backward operator, which needs it only on the CPU.
void log_sigmoid_forward(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  const Value self = read_input(f);
  if (f.device().is_cpu()) {
    f.set_contiguous();
    f.give(1, f.apply("exp", dtype, {f.apply("neg", dtype, {f.apply("abs", dtype, {self})})}));
  } else {
    allocates_like(f, 0);
    f.result(1, dtype, {0});
  }
  f.give(0, f.apply_costly("log_sigmoid", dtype, {self}));
}

Value log_sigmoid_backward(Formula& f) {
  check_alike(f, 0, {1});
  const ScalarType dtype = gradient_dtype(f);
  f.walk(f.tensor(0).sizes());  // which the buffer has no part in
  f.set_out_dtype(Formula::OutDtype::kSame);
  allocates_like(f, 0);
  const Value self = f.read(1, dtype);
  return f.apply_costly("log_sigmoid_backward", dtype, {f.read(0, dtype), self});
}

}  // namespace

Rows activation_rows() {
  return {
      {"threshold", kTensors, threshold, kPublic},
      {"threshold_backward", kGradients, threshold_backward},
      {"leaky_relu", kTensors, leaky_relu, kPublic},
      {"leaky_relu_backward", kGradients, leaky_relu_backward},
      {"_prelu_kernel", "default", prelu},
      {"_prelu_kernel_backward", "default", prelu_backward},
      {"hardtanh_backward", kGradients, hardtanh_backward},
      {"hardsigmoid", kTensors, plain<kFew>, kPublic},
      {"hardsigmoid_backward", kGradients, plain_backward<kFew>},
      {"hardswish", kTensors, plain<kFew>, kPublic},
      {"hardswish_backward", "default", plain_backward<kFew>},
      {"hardshrink", kTensors, hardshrink},
      {"hardshrink_backward", kGradients, shrink_backward},
      {"softshrink", kTensors, softshrink},
      {"softshrink_backward", kGradients, shrink_backward},
      {"sigmoid_backward", kGradients, analytic_backward},
      {"tanh_backward", kGradients, analytic_backward},
      {"gelu", kTensors, gelu, kPublic},
      {"gelu_backward", kGradients, gelu_backward},
      {"silu", kTensors, silu, kPublic},
      {"silu_backward", kGradients, plain_backward<kFew>},
      {"mish", kTensors, plain<kDozens>, kPublic},
      {"mish_backward", "default", mish_backward},
      {"softplus", kTensors, softplus, kPublic},
      {"softplus_backward", kGradients, softplus_backward},
      {"elu", kTensors, elu, kPublic},
      {"elu_backward", kGradients, elu_backward},
      {"celu", "default", celu},
      {"log_sigmoid", kTensors, kFromParts, kNamed},
      {"log_sigmoid_forward", "default output", log_sigmoid_forward},
      {"log_sigmoid_backward", kGradients, log_sigmoid_backward},
  };
}

}  // namespace tk
