#include "ops/meanings/elementwise.h"

namespace tk {
namespace {

using enum Cost;

// These three differ in what becomes of a complex argument: it has a function, PyTorch has none
// either, or only PyTorch has one.

template <Cost kCost>
Value analytic(Formula& f) {
  f.require(f.dtype(0), ~0);
  return real_function<kCost>(f);
}

template <Cost kCost>
Value of_reals(Formula& f) {
  f.require(f.dtype(0), ~kComplexes);
  return real_function<kCost>(f);
}

Value of_reals_here(Formula& f) {
  refuse_complex(f, f.dtype(0));
  return real_function<kDozens>(f);
}

// ATen's CPU kernel has one library's function in its vector loop, and another's in its tail.
template <Value (*kMeaning)(Formula&)>
Value with_scalar_tail(Formula& f) {
  f.depends_on_position();
  return kMeaning(f);
}

Value of_two(Formula& f, ScalarType dtype) {
  refuse_complex(f, dtype);
  f.require(dtype, kReals);
  f.depends_on_position();
  return f.apply_costly(f.name(), dtype, {f.read(0, dtype), f.read(1, dtype)});
}

Value of_two_floats(Formula& f) { return of_two(f, f.promote({0, 1})); }
Value of_two_numbers(Formula& f) { return of_two(f, floating(f.promote({0, 1}))); }

// The bounds of logit's argument. Without an `eps`, or with a negative one, there are none.
std::optional<std::array<Value, 2>> logit_bounds(Formula& f, ScalarType dtype) {
  const double eps = f.option("eps", -1.0);
  if (eps < 0) return std::nullopt;
  check_fits(eps, wide(dtype));
  const Value low = f.constant(eps, wide(dtype));
  return std::array{low, f.apply("sub", wide(dtype), {f.constant(1, wide(dtype)), low})};
}

Value logit(Formula& f) {
  const ScalarType dtype = floating(f.dtype(0));
  f.require(dtype, kReals);
  f.depends_on_position();
  const Value self = f.read(0, dtype);
  const auto bounds = logit_bounds(f, dtype);
  return bounds ? f.apply_costly("bounded_logit", dtype, {self, bounds->front(), bounds->back()})
                : f.apply_costly("logit", dtype, {self});
}

Value logit_backward(Formula& f) {
  const ScalarType dtype = f.promote({0, 1});
  f.require(dtype, kReals);
  f.depends_on_position();
  const Value gradient = f.read(0, dtype);
  const Value self = f.read(1, dtype);
  const auto bounds = logit_bounds(f, dtype);
  const auto [low, high] =
      bounds ? *bounds : std::array{f.constant(0, wide(dtype)), f.constant(1, wide(dtype))};
  return f.apply("logit_backward", dtype,
                 {gradient, self, low, high, f.constant(bounds ? 0.0 : NAN, wide(dtype))});
}

}  // namespace

Rows transcendental_rows() {
  return {
      {"exp2", kTensors, with_scalar_tail<analytic<kFew>>, kPublic},
      {"expm1", kTensors, analytic<kFew>, kPublic},
      {"log2", kTensors, analytic<kFew>, kPublic},
      {"log10", kTensors, analytic<kFew>, kPublic},
      {"log1p", kTensors, analytic<kDozens>, kPublic},
      {"sigmoid", kTensors, with_scalar_tail<analytic<kFew>>, kPublic},
      {"tanh", kTensors, analytic<kFew>, kPublic},
      {"sin", kTensors, analytic<kDozens>, kPublic},
      {"cos", kTensors, analytic<kDozens>, kPublic},
      {"tan", kTensors, analytic<kDozens>, kPublic},
      {"erf", kTensors, of_reals<kFew>, kPublic},
      {"erfc", kTensors, of_reals<kDozens>, kPublic},
      {"erfinv", kTensors, of_reals<kDozens>},
      {"asin", kTensors, of_reals_here},
      {"acos", kTensors, of_reals_here},
      {"atan", kTensors, of_reals_here},
      {"sinh", kTensors, with_scalar_tail<of_reals_here>},
      {"cosh", kTensors, with_scalar_tail<of_reals_here>},
      {"asinh", kTensors, with_scalar_tail<of_reals_here>},
      {"acosh", kTensors, with_scalar_tail<of_reals_here>},
      {"atanh", kTensors, with_scalar_tail<of_reals_here>},
      {"atan2", kTensors, of_two_numbers},
      {"hypot", kTensors, of_two_floats},
      {"logaddexp", kTensors, of_two_floats},
      {"logaddexp2", kTensors, of_two_floats},
      {"xlogy", "Tensor Scalar_Other Scalar_Self OutTensor OutScalar_Other OutScalar_Self",
       of_two_numbers},
      {"logit", kTensors, logit},
      {"logit_backward", kGradients, logit_backward},
  };
}

}  // namespace tk
