#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/clamp_cpu_dispatch.h>
#include <ATen/ops/clamp_max_cpu_dispatch.h>
#include <ATen/ops/clamp_min_cpu_dispatch.h>
#include <ATen/ops/hardtanh_cpu_dispatch.h>

#include <cmath>
#include <cstring>

#include "ops/meanings/elementwise.h"
#include "ops/probe.h"

namespace tk {
namespace {

constexpr int kAbsent = -1;

Value extreme_of_two(Formula& f, std::string_view function) {
  const ScalarType dtype = f.promote({0, 1});
  f.check_dtypes(!c10::isComplexType(dtype), "complex numbers have no order; compare their abs()");
  return f.apply(function, dtype, {f.read(0, dtype), f.read(1, dtype)});
}

using Bounds = std::array<std::optional<c10::Scalar>, 2>;

// The least and greatest values of an integer dtype, or the infinities.
std::array<c10::Scalar, 2> range_of(ScalarType dtype) {
  if (c10::isFloatingType(dtype)) return {-INFINITY, INFINITY};
  if (dtype == at::kByte) return {0, std::numeric_limits<uint8_t>::max()};
  const int64_t greatest = std::numeric_limits<int64_t>::max() >> (64 - (8 * element_size(dtype)));
  return {-greatest - 1, greatest};
}

// Whether a bound is absent, or a number within the range of the dtype.
bool is_ordinary(Formula& f, int bound, ScalarType dtype) {
  if (bound == kAbsent || f.surely_fits(bound, dtype)) return true;
  const auto [least, greatest] = range_of(dtype);
  const double value = f.number(bound).toDouble();
  return value >= least.toDouble() && value <= greatest.toDouble();
}

// A bound that is NaN or out of range is ignored, wrapped, spread or refused, depending on the
// version of PyTorch. So the installed one is asked what it makes of the two ends of the range.
std::array<c10::Scalar, 2> as_pytorch_takes(const Bounds& bounds, std::string_view name,
                                            ScalarType dtype) {
  const BareDispatch bare;
  const auto range = range_of(dtype);
  std::array<c10::Scalar, 2> taken;
  for (size_t end = 0; end < range.size(); ++end) {
    const at::Tensor probe =
        at::detail::empty_cpu({}, c10::isFloatingType(dtype) ? at::kDouble : dtype);
    std::memcpy(probe.mutable_data_ptr(), encode(range.at(end), probe.scalar_type()).data(),
                probe.nbytes());
    taken.at(end) = number_in(name == "clamp" ? at::cpu::clamp(probe, bounds[0], bounds[1])
                              : name == "hardtanh"
                                  ? at::cpu::hardtanh(probe, bounds[0].value(), bounds[1].value())
                              : bounds[0] ? at::cpu::clamp_min(probe, *bounds[0])
                                          : at::cpu::clamp_max(probe, bounds[1].value()));
  }
  return taken;
}

// The upper bound is applied last, so it wins where the bounds cross.
Value bounded(Formula& f, int lower, int upper, bool promotes = true) {
  const int first = lower != kAbsent ? lower : upper;
  const int last = upper != kAbsent ? upper : lower;
  const bool scalars = f.is_scalar(first);
  const ScalarType dtype = promotes ? f.promote({0, first, last}) : f.dtype(0);
  f.require(dtype, !scalars && first == last ? ~kComplexes : kIntegers | kReals);
  // The result is one of three values, so it is enough to round once.
  Value value = f.read(0, dtype);
  const auto limit = [&](std::string_view function, Value bound) {
    value = f.apply(function, wide(dtype), {value, bound});
  };
  if (scalars) f.set_out_dtype(Formula::OutDtype::kSame);
  if (!scalars || (is_ordinary(f, lower, dtype) && is_ordinary(f, upper, dtype))) {
    const auto bound = [&](int argument) {
      return scalars ? f.checked_scalar(argument, wide(dtype)) : f.read(argument, dtype);
    };
    if (lower != kAbsent) limit("maximum", bound(lower));
    if (upper != kAbsent) limit("minimum", bound(upper));
  } else {
    const auto number = [&](int argument) {
      return argument != kAbsent ? std::optional(f.number(argument)) : std::nullopt;
    };
    const auto [least, greatest] =
        as_pytorch_takes({number(lower), number(upper)}, f.name(), dtype);
    const auto bound = [&](const c10::Scalar& value) {
      check_fits(value, wide(dtype));
      return f.constant(value, wide(dtype));
    };
    limit("maximum", bound(least));
    limit("minimum", bound(greatest));
  }
  return f.cast(value, dtype);
}

Value maximum(Formula& f) { return extreme_of_two(f, "maximum"); }
Value minimum(Formula& f) { return extreme_of_two(f, "minimum"); }

// As maximum and minimum, but a NaN loses.
Value extreme_of_numbers(Formula& f, std::string_view of_integers) {
  return extreme_of_two(f, c10::isFloatingType(f.promote({0, 1})) ? f.name() : of_integers);
}

Value fmax(Formula& f) { return extreme_of_numbers(f, "maximum"); }
Value fmin(Formula& f) { return extreme_of_numbers(f, "minimum"); }

Value clamp(Formula& f) {
  f.check(f.has(1) || f.has(2), "At least one of 'min' or 'max' must not be None");
  return bounded(f, f.has(1) ? 1 : kAbsent, f.has(2) ? 2 : kAbsent);
}

Value clamp_min(Formula& f) { return bounded(f, 1, kAbsent); }
Value clamp_max(Formula& f) { return bounded(f, kAbsent, 1); }

void check_not_bool(const Formula& f) {
  f.check_dtypes(f.dtype(0) != at::kBool,
                 "Boolean inputs are not supported; convert the tensor with .to()");
}

Value relu(Formula& f) {
  check_not_bool(f);
  copies_to_out(f);
  const ScalarType dtype = f.dtype(0);
  return f.apply("maximum", dtype, {read_unpromoted(f, ~kComplexes), f.constant(0, wide(dtype))});
}

Value hardtanh(Formula& f) {
  check_not_bool(f);
  allocates_like(f, 0);
  return bounded(f, 1, 2, /*promotes=*/false);
}

Value where(Formula& f) {
  f.check(f.dtype(0) == at::kBool || f.dtype(0) == at::kByte,
          "expected condition to be a boolean tensor, but got a tensor with dtype ", f.dtype(0));
  const ScalarType dtype = f.promote({1, 2});
  f.set_out_dtype(Formula::OutDtype::kSame);
  for (const int choice : {1, 2}) {
    if (f.is_scalar(choice)) f.check_range(choice, wide(dtype));
  }
  return f.apply("where", dtype, {f.read(0, at::kBool), f.read(1, dtype), f.read(2, dtype)});
}

Value masked_fill(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  f.check(f.dtype(1) == at::kBool, "only boolean masks are supported, but got a mask with dtype ",
          f.dtype(1));
  f.check(f.is_scalar(2) || f.tensor(2).dim() == 0,
          "only a 0-dimensional value tensor is supported");
  f.set_out_dtype(Formula::OutDtype::kSame);
  f.set_contiguous();
  if (!f.is_number(2) && c10::isComplexType(f.dtype(2)) && !c10::isComplexType(dtype))
    f.refuse("a complex tensor may not fit; fill with its real part");
  if (!f.is_number(2) && f.dtype(2) != dtype) f.may_raise();  // the value may not fit
  const Value value = f.is_number(2) ? f.checked_scalar(2, dtype) : f.read(2, dtype);
  return f.apply("where", dtype, {f.read(1, at::kBool), value, f.read(0, dtype)});
}

}  // namespace

Rows selection_rows() {
  constexpr std::string_view kBounds = "Tensor default Tensor_out out";
  return {
      {"maximum", kTensors, maximum, kEveryDoor},
      {"minimum", kTensors, minimum, kEveryDoor},
      {"max", "other out", maximum, kEveryDoor},
      {"min", "other out", minimum, kEveryDoor},
      {"fmax", kTensors, fmax},
      {"fmin", kTensors, fmin},
      {"clamp", kBounds, clamp, kEveryDoor},
      {"clamp_min", kBounds, clamp_min, kEveryDoor},
      {"clamp_max", kBounds, clamp_max, kEveryDoor},
      {"relu", kTensors, relu, kPublic},
      {"relu6", "default", kFromParts, kNamed},
      {"hardtanh", kTensors, hardtanh, kPublic},
      {"where", "self ScalarOther ScalarSelf Scalar self_out", where, kEveryDoor},
      {"masked_fill", kTensorOrScalar, masked_fill, kEveryDoor},
  };
}

}  // namespace tk
