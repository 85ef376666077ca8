#include "ops/meanings/sections.h"

namespace tk {
namespace {

// `op_<name>` of the first two arguments, once they have one dtype.
Value binary(Formula& f, int kinds, std::optional<ScalarType> result = std::nullopt) {
  const ScalarType dtype = f.promote({0, 1});
  f.require(dtype, kinds);
  return f.apply(f.name(), result.value_or(dtype), {f.read(0, dtype), f.read(1, dtype)});
}

Value on_truth_values(Formula& f, std::string_view function) {
  const ScalarType dtype = f.promote({0, 1});
  return f.apply(function, at::kBool,
                 {f.cast(f.read(0, dtype), at::kBool), f.cast(f.read(1, dtype), at::kBool)});
}

Value equality(Formula& f) { return binary(f, ~0, at::kBool); }
Value ordering(Formula& f) { return binary(f, ~kComplexes, at::kBool); }
Value bitwise(Formula& f) { return binary(f, kBools | kIntegers); }

Value logical_and(Formula& f) { return on_truth_values(f, "bitwise_and"); }
Value logical_or(Formula& f) { return on_truth_values(f, "bitwise_or"); }
Value logical_xor(Formula& f) { return on_truth_values(f, "bitwise_xor"); }

Value logical_not(Formula& f) {
  return f.apply("eq", at::kBool, {f.read(0, at::kBool), f.constant(false, at::kBool)});
}

Value bitwise_not(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  f.require(dtype, kBools | kIntegers);
  f.set_out_dtype(Formula::OutDtype::kSame);
  return dtype == at::kBool ? logical_not(f) : f.apply("bitwise_not", dtype, {f.read(0, dtype)});
}

Value shift(Formula& f, std::string_view function) {
  const ScalarType dtype = f.promote({0, 1});
  f.require(dtype, kIntegers);
  return f.apply(function, dtype,
                 {f.read(0, dtype), f.read(1, dtype), f.constant(8 * element_size(dtype), dtype)});
}

Value shift_left(Formula& f) { return shift(f, "shift_left"); }
Value shift_right(Formula& f) { return shift(f, "shift_right"); }

}  // namespace

Rows logic_rows() {
  constexpr std::string_view kBitwise = "Tensor Scalar Scalar_Tensor Tensor_out Scalar_out";
  constexpr std::string_view kShifts =
      "Tensor Tensor_Scalar Scalar_Tensor Tensor_out Tensor_Scalar_out";
  return {
      {"eq", kTensorOrScalar, equality, kEveryDoor},
      {"ne", kTensorOrScalar, equality, kEveryDoor},
      {"lt", kTensorOrScalar, ordering, kEveryDoor},
      {"gt", kTensorOrScalar, ordering, kEveryDoor},
      {"le", kTensorOrScalar, ordering, kEveryDoor},
      {"ge", kTensorOrScalar, ordering, kEveryDoor},
      {"logical_and", kTensors, logical_and, kEveryDoor},
      {"logical_or", kTensors, logical_or, kEveryDoor},
      {"logical_xor", kTensors, logical_xor, kEveryDoor},
      {"logical_not", kTensors, logical_not, kEveryDoor},
      {"bitwise_and", kBitwise, bitwise, kEveryDoor},
      {"bitwise_or", kBitwise, bitwise, kEveryDoor},
      {"bitwise_xor", kBitwise, bitwise, kEveryDoor},
      {"bitwise_not", kTensors, bitwise_not, kEveryDoor},
      {"bitwise_left_shift", kShifts, shift_left},
      {"bitwise_right_shift", kShifts, shift_right},
      {"__lshift__", "Tensor Scalar", shift_left},
      {"__ilshift__", "Tensor Scalar", shift_left},
      {"__rshift__", "Tensor Scalar", shift_right},
      {"__irshift__", "Tensor Scalar", shift_right},
  };
}

}  // namespace tk
