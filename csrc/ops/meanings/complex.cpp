// Operators that make complex numbers, or take them apart.

#include <numbers>

#include "ops/meanings/elementwise.h"
#include "ops/meanings/expression.h"

namespace tk {
namespace {

// The dtype of a complex number that is made from the first two arguments.
ScalarType joined_dtype(Formula& f) {
  const ScalarType part = f.dtype(0);
  if (part != f.dtype(1) || (part != at::kFloat && part != at::kDouble))
    f.refuse("it takes two float32 tensors, or two float64 tensors");
  f.set_out_dtype(Formula::OutDtype::kSame);
  return c10::toComplexType(part);
}

Value from_parts(Formula& f) {
  const ScalarType dtype = joined_dtype(f);
  return f.apply("complex", dtype, {f.read(0, f.dtype(0)), f.read(1, f.dtype(0))});
}

Value polar(Formula& f) {
  const ScalarType dtype = joined_dtype(f);
  const ScalarType part = f.dtype(0);
  f.depends_on_position();
  const Expression modulus(f, f.read(0, part));
  const Value angle = f.read(1, part);
  return f.apply("complex", dtype,
                 {modulus * f.apply_costly("cos", part, {angle}),
                  modulus * f.apply_costly("sin", part, {angle})});
}

Value angle(Formula& f) {
  f.require(f.dtype(0), ~0);
  const ScalarType dtype = floating(f.dtype(0));
  const Expression x(f, f.read(0, dtype));
  if (!c10::isComplexType(dtype)) {
    const Expression flat = x.like(std::numbers::pi).where(x.is("lt", 0), 0);
    return x.where(x.is("ne", x), flat);
  }
  const ScalarType part = c10::toRealValueType(dtype);
  return f.apply_costly("atan2", part, {f.apply("imag", part, {x}), f.apply("real", part, {x})});
}

Value conj_physical(Formula& f) {
  const Value self = read_unpromoted(f, ~0);
  return c10::isComplexType(f.dtype(0)) ? f.apply("conj", f.dtype(0), {self}) : self;
}

}  // namespace

Rows complex_rows() {
  return {
      {"complex", kTensors, from_parts, kVulkanAlone},
      {"polar", kTensors, polar, kVulkanAlone},
      {"angle", kTensors, angle, kVulkanAlone},
      {"conj_physical", "out", conj_physical, kOnVulkan},
      {"conj_physical_", "default", conj_physical, kOnVulkan},
  };
}

}  // namespace tk
