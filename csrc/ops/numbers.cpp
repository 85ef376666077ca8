#include "ops/numbers.h"

#include <ATen/Dispatch_v2.h>
#include <ATen/core/Tensor.h>
#include <c10/util/Load.h>
#include <c10/util/TypeCast.h>

#include <cmath>
#include <cstring>

namespace tk {
namespace {

// Calls `action` with a value of the C++ type that stands for `dtype`.
template <typename Action>
auto with_type(ScalarType dtype, const Action& action) {
  return AT_DISPATCH_V2(dtype, "a number", AT_WRAP([&] { return action(scalar_t{}); }),
                        AT_EXPAND(AT_ALL_TYPES_AND_COMPLEX), at::kHalf, at::kBFloat16, at::kBool,
                        at::kComplexHalf, AT_EXPAND(AT_FLOAT8_TYPES),
                        AT_EXPAND(AT_BAREBONES_UNSIGNED_TYPES));
}

}  // namespace

c10::Scalar number_in(const c10::IValue& argument) {
  if (!argument.isTensor()) return argument.toScalar();
  const at::Tensor& tensor = argument.toTensor();
  if (tensor._is_zerotensor()) return 0;
  c10::Scalar number = with_type(tensor.scalar_type(), [&]<typename Element>(Element) {
    return c10::Scalar(c10::load<Element>(tensor.const_data_ptr()));
  });
  if (tensor.is_conj()) number = number.conj();
  return tensor.is_neg() ? -number : number;
}

bool is_open(const c10::Scalar& number) {
  constexpr double kLargestHalf = 65504;
  constexpr double kLargestSpecial = 4;
  if (number.isComplex()) return false;
  const double size = std::abs(number.toDouble());
  return size <= kLargestHalf && (size > kLargestSpecial || std::trunc(2 * size) != 2 * size);
}

Words encode(const c10::Scalar& number, ScalarType dtype) {
  return with_type(dtype, [&]<typename Element>(Element element) {
    if (number.isComplex()) {
      element = c10::convert<Element>(number.toComplexDouble());
    } else if (number.isFloatingPoint()) {
      element = c10::convert<Element>(number.toDouble());
    } else if (number.type() == ScalarType::UInt64) {
      element = c10::convert<Element>(number.toUInt64());
    } else {
      element = c10::convert<Element>(number.toLong());
    }
    Words words{};
    std::memcpy(words.data(), &element, sizeof element);
    return words;
  });
}

void check_fits(const c10::Scalar& number, ScalarType dtype) {
  with_type(dtype, [&]<typename Element>(Element) { std::ignore = number.to<Element>(); });
}

ScalarType wide(ScalarType dtype) {
  return dtype == ScalarType::Half || dtype == ScalarType::BFloat16 ? ScalarType::Float : dtype;
}

}  // namespace tk
