// Random numbers, for Vulkan alone: a fused chain on the CPU or CUDA keeps PyTorch's own stream.

#include <ATen/Dispatch.h>
#include <ATen/ExpandUtils.h>

#include <bit>
#include <numbers>

#include "ops/layout.h"
#include "ops/meanings/sections.h"

namespace tk {
namespace {

// A whole number is scaled down from this many more random bits than its range has, so that no two
// differ in probability by more than a part in 2^16. For a vocabulary that is still one word.
constexpr int kSpareBits = 16;

// The draws for a tensor like the first argument. Elements are numbered in the order of their
// memory, so that a run has neighbouring words. See kernels/random.h.
class Draws {
 public:
  explicit Draws(Formula& f) : f_(f), real_(f.dtype(0) == at::kDouble ? at::kDouble : at::kFloat) {
    const DimVector strides = strides_like(f.tensor(0), c10::MemoryFormat::Preserve);
    const bool is_vast = f.tensor(0).numel() > std::numeric_limits<int32_t>::max();
    const Value index = f.index(strides, is_vast ? at::kLong : at::kInt);
    low_ = f.cast(index, at::kInt);
    high_ = is_vast ? f.apply("random_high", at::kInt, {index}) : f.constant(0, at::kInt);
    f.set_strides(strides);
  }

  /// The dtype of the draws below.
  [[nodiscard]] ScalarType real() const { return real_; }

  /// Strictly between 0 and 1.
  Value fraction() { return fraction("random_word", stream(), finer_stream()); }

  /// Box and Muller's: a pair of elements shares a radius and an angle, a quarter turn apart.
  Value gaussian() {
    const Stream first = stream();
    const std::optional<Stream> second = finer_stream();
    const Value even = fraction("random_even", first, second);
    const Value parity = f_.apply("bitwise_and", at::kInt, {low_, f_.constant(1, at::kInt)});
    const Value turns = apply("multiply_add", {f_.cast(parity, real_), number(-0.25),
                                               fraction("random_odd", first, second)});
    if (real_ == at::kFloat) return apply("random_gaussian", {even, turns});
    const Value radius = apply("sqrt", {scaled(apply("log", {even}), -2, 0)});
    return apply("mul", {radius, apply("cos", {scaled(turns, 2 * std::numbers::pi, 0)})});
  }

  /// From 0 up to `range`, which is unsigned, as an Int or a Long.
  Value below(uint64_t range, ScalarType dtype) {
    const int spare = std::has_single_bit(range) ? 0 : kSpareBits;
    const Value limit = f_.constant(static_cast<int64_t>(range), dtype);
    Value scaled = f_.constant(0, dtype);
    for (int bits = std::bit_width(range - 1) + spare; bits > 0; bits -= 32)
      scaled = f_.apply("random_scaled", dtype, {word("random_word", stream()), limit, scaled});
    return scaled;
  }

  Value number(double value) { return f_.constant(value, real_); }

  Value apply(std::string_view function, std::initializer_list<Value> arguments) {
    return f_.apply(function, real_, arguments);
  }

  Value scaled(Value draw, double scale, double offset) {
    return apply("multiply_add", {draw, number(scale), number(offset)});
  }

 private:
  using Stream = std::array<Value, 2>;  // its key

  Stream stream() { return {f_.drawn_word(), f_.drawn_word()}; }

  // For the lower bits of a double.
  std::optional<Stream> finer_stream() {
    return real_ == at::kDouble ? std::optional(stream()) : std::nullopt;
  }

  Value word(std::string_view which, const Stream& key) {
    return f_.apply_costly(which, at::kInt, {low_, high_, key[0], key[1]});
  }

  Value fraction(std::string_view which, const Stream& first, const std::optional<Stream>& second) {
    const Value upper = word(which, first);
    return second ? apply("random_fraction", {upper, word(which, *second)})
                  : apply("random_fraction", {upper});
  }

  Formula& f_;
  ScalarType real_;
  Value low_{};
  Value high_{};
};

// The CPU knows what to make of any other dtype: complex numbers, or an error.
ScalarType drawn_dtype(const Formula& f, bool takes_integers = false) {
  const ScalarType dtype = f.dtype(0);
  if (!is_computable(dtype) || c10::isComplexType(dtype) ||
      (!takes_integers && !c10::isFloatingType(dtype)))
    f.refuse(c10::str("Vulkan draws no '", dtype, "'"));
  return dtype;
}

// Of a floating-point dtype.
struct Precision {
  double tiny;
  double max;
  int digits;
};

Precision precision_of(ScalarType dtype) {
  return AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, dtype, "precision_of", [] {
    using Limits = std::numeric_limits<scalar_t>;
    return Precision{Limits::min(), Limits::max(), Limits::digits};
  });
}

double positive(const Formula& f, std::string_view name) {
  const double value = f.option(name)->toDouble();
  f.check(value > 0, "expects ", name, " > 0.0, but found ", name, "=", value);
  return value;
}

double probability(const Formula& f) {
  const double p = f.option("p")->toDouble();
  f.check(0 <= p && p <= 1, "expects p to be in [0, 1], but got p=", p);
  return p;
}

Value uniform(Formula& f) {
  const ScalarType dtype = drawn_dtype(f);
  const double from = f.option("from")->toDouble();
  const double to = f.option("to")->toDouble();
  f.check(from <= to, "expects a [from, to) range, but found from=", from, " > to=", to);
  f.check(std::max({-from, to, to - from}) <= precision_of(dtype).max, "from=", from, ", to=", to,
          " or their difference is out of bounds for ", dtype);
  Draws draws(f);
  const Value value = f.cast(draws.scaled(draws.fraction(), to - from, from), dtype);
  // What rounds up to the end of the range goes to its start.
  const Value is_inside = f.apply("lt", at::kBool, {value, f.constant(to, dtype)});
  return f.apply("where", dtype, {is_inside, value, f.constant(from, dtype)});
}

Value normal(Formula& f) {
  const ScalarType dtype = drawn_dtype(f);
  const double deviation = f.option("std")->toDouble();
  f.check(deviation >= 0, "expects std >= 0.0, but found std ", deviation);
  Draws draws(f);
  return f.cast(draws.scaled(draws.gaussian(), deviation, f.option("mean")->toDouble()), dtype);
}

Value log_normal(Formula& f) {
  const ScalarType dtype = drawn_dtype(f);
  Draws draws(f);
  const Value power =
      draws.scaled(draws.gaussian(), positive(f, "std"), f.option("mean")->toDouble());
  return f.cast(draws.apply("exp", {power}), dtype);
}

Value exponential(Formula& f) {
  const ScalarType dtype = drawn_dtype(f);
  const double rate = positive(f, "lambd");
  Draws draws(f);
  const Value value =
      f.cast(draws.scaled(draws.apply("log", {draws.fraction()}), -1 / rate, 0), dtype);
  if (std::isinf(rate)) return value;
  // Sampling divides by it, so it must not round or be flushed to 0.
  const Value is_positive = f.apply("gt", at::kBool, {value, f.constant(0, dtype)});
  return f.apply("where", dtype, {is_positive, value, f.constant(precision_of(dtype).tiny, dtype)});
}

Value cauchy(Formula& f) {
  const ScalarType dtype = drawn_dtype(f);
  Draws draws(f);
  const Value angle = draws.scaled(draws.fraction(), std::numbers::pi, -std::numbers::pi / 2);
  return f.cast(draws.scaled(draws.apply("tan", {angle}), positive(f, "sigma"),
                             f.option("median")->toDouble()),
                dtype);
}

Value geometric(Formula& f) {
  const ScalarType dtype = drawn_dtype(f, /*takes_integers=*/f.dtype(0) != at::kBool);
  const double p = f.option("p")->toDouble();
  f.check(0 < p && p < 1, "expects p to be in (0, 1), but got p=", p);
  Draws draws(f);
  const Value trials = draws.scaled(draws.apply("log", {draws.fraction()}), 1 / std::log1p(-p), 0);
  return f.cast(draws.apply("ceil", {trials}), dtype);
}

Value bernoulli(Formula& f) {
  const ScalarType dtype = drawn_dtype(f, /*takes_integers=*/true);
  Draws draws(f);
  return f.cast(f.apply("lt", at::kBool, {draws.fraction(), draws.number(probability(f))}), dtype);
}

Value bernoulli_each(Formula& f) {
  const ScalarType dtype = drawn_dtype(f, /*takes_integers=*/true);
  if (f.tensor(1).is_cpu() || !c10::isFloatingType(f.dtype(1)))
    f.refuse("p is on the CPU, or not floating-point");
  f.check(at::is_expandable_to(f.tensor(1).sizes(), f.tensor(0).sizes()), "p of shape ",
          f.tensor(1).sizes(), " does not broadcast to the shape ", f.tensor(0).sizes());
  Draws draws(f);
  const Value given = f.read(1, draws.real());
  const Value is_valid = f.apply("bitwise_and", at::kBool,
                                 {f.apply("ge", at::kBool, {given, draws.number(0)}),
                                  f.apply("le", at::kBool, {given, draws.number(1)})});
  const Value p =
      f.checked(given, is_valid, {.text = "expects p to be in [0, 1], but got {value}"});
  return f.cast(f.apply("lt", at::kBool, {draws.fraction(), p}), dtype);
}

// The first and the last of the whole numbers that a dtype holds without gaps.
std::pair<int64_t, int64_t> whole_numbers_of(ScalarType dtype) {
  if (dtype == at::kBool) return {0, 1};
  if (dtype == at::kByte) return {0, 255};
  if (c10::isFloatingType(dtype)) {
    const int64_t last = int64_t{1} << precision_of(dtype).digits;
    return {-last, last};
  }
  const int64_t last = std::numeric_limits<int64_t>::max() >> (64 - (8 * element_size(dtype)));
  return {-last - 1, last};
}

Value random_integer(Formula& f) {
  const ScalarType dtype = drawn_dtype(f, /*takes_integers=*/true);
  const auto [lowest, highest] = whole_numbers_of(dtype);
  const auto first = f.option<int64_t>("from", 0);
  const c10::IValue* const to = f.option("to");
  if (to != nullptr)
    f.check(first < to->toInt(), "expects 'from' to be less than 'to', but got from=", first,
            " >= to=", *to);
  const int64_t last = to != nullptr ? to->toInt() - 1 : highest;
  if (first < lowest || first > last || last > highest) {
    if (c10::isFloatingType(dtype)) f.refuse("the range has gaps in this dtype");  // the CPU warns
    f.check(false, "from=", first, " or to - 1=", last, " is out of bounds for ", dtype);
  }
  // All of int64 is one value too many to count, and nobody can miss that one.
  const uint64_t span = static_cast<uint64_t>(last) - static_cast<uint64_t>(first);
  const uint64_t range = std::max(span, span + 1);
  const bool is_narrow = std::in_range<int32_t>(first) && std::in_range<int32_t>(last) &&
                         std::in_range<int32_t>(range);
  const ScalarType counted = is_narrow ? at::kInt : at::kLong;
  const Value drawn = Draws(f).below(range, counted);
  return f.cast(f.apply("add", counted, {drawn, f.constant(first, counted)}), dtype);
}

Value masked_and_scaled(Formula& f, Value mask, double scale) {
  const ScalarType dtype = drawn_dtype(f);
  const ScalarType real = wide(dtype);
  const Value masked = f.apply("mul", real, {f.read(0, real), f.cast(mask, real)});
  return f.cast(f.apply("mul", real, {masked, f.constant(scale, real)}), dtype);
}

void dropout(Formula& f) {
  const double kept = f.option("train", true) ? 1 - probability(f) : 1;
  Draws draws(f);
  const Value mask = kept == 0 || kept == 1
                         ? f.constant(kept == 1, at::kBool)
                         : f.apply("lt", at::kBool, {draws.fraction(), draws.number(kept)});
  f.give(0, kept == 0 ? f.constant(0, drawn_dtype(f)) : masked_and_scaled(f, mask, 1 / kept));
  f.give(1, mask);
}

Value dropout_backward(Formula& f) {
  if (f.dtype(1) != at::kBool) f.refuse("the mask is not boolean");
  f.read(0, wide(drawn_dtype(f)));  // first, so that the gradient decides the strides
  return masked_and_scaled(f, f.read(1, at::kBool), f.option("scale")->toDouble());
}

}  // namespace

// rand(), randn(), randint() and the other forms are built from these, by aten or in
// composites/random.cpp.
Rows random_rows() {
  return {
      {"uniform_", "default", uniform, kOnVulkan, kIgnoresSelf},
      {"normal_", "default", normal, kOnVulkan, kIgnoresSelf},
      {"log_normal_", "default", log_normal, kOnVulkan, kIgnoresSelf},
      {"exponential_", "default", exponential, kOnVulkan, kIgnoresSelf},
      {"cauchy_", "default", cauchy, kOnVulkan, kIgnoresSelf},
      {"geometric_", "default", geometric, kOnVulkan, kIgnoresSelf},
      {"bernoulli_", "float", bernoulli, kOnVulkan, kIgnoresSelf},
      {"bernoulli_", "Tensor", bernoulli_each, kOnVulkan, kIgnoresSelf},
      {"random_", "default from to", random_integer, kOnVulkan, kIgnoresSelf},
      {"native_dropout", "default", dropout, kOnVulkan},
      {"native_dropout_backward", "default", dropout_backward, kOnVulkan},
  };
}

}  // namespace tk
