#include "engine/reducer.h"

#include <cmath>
#include <cstring>
#include <limits>

namespace tk {
namespace {

struct Definition {
  std::string_view function;
  double identity;  // of the first part; that of any other is 0
};

// In the order of the enumerators.
constexpr auto kReducers = std::to_array<Definition>({
    {"add", 0},
    {"mul", 1},
    {"maximum", -INFINITY},
    {"minimum", INFINITY},
    {"logaddexp", -INFINITY},
    {"moments", 0},
    {"exponentials", -INFINITY},
});

template <typename Number>
Words nearest(double value) {
  using Range = std::numeric_limits<Number>;
  const Number number = Range::has_infinity || std::isfinite(value) ? static_cast<Number>(value)
                        : value < 0                                 ? Range::lowest()
                                                                    : Range::max();
  Words words{};
  std::memcpy(words.data(), &number, sizeof number);
  return words;
}

}  // namespace

std::string_view function_of(Reducer reducer) {
  return kReducers.at(static_cast<size_t>(reducer)).function;
}

Words identity_of(Reducer reducer, c10::ScalarType dtype, int part) {
  const double value = part == 0 ? kReducers.at(static_cast<size_t>(reducer)).identity : 0;
  switch (c10::toRealValueType(dtype)) {
    case c10::kInt:
      return nearest<int32_t>(value);
    case c10::kLong:
      return nearest<int64_t>(value);
    case c10::kFloat:
      return nearest<float>(value);
    default:
      TORCH_INTERNAL_ASSERT(c10::toRealValueType(dtype) == c10::kDouble, "no tally is a ", dtype);
      return nearest<double>(value);
  }
}

}  // namespace tk
