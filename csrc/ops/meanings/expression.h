#pragma once

#include <concepts>

#include "ops/formula.h"

namespace tk {

/// A Value with operators, for meanings that are longer than a function or two. Each step is done
/// in the dtype of its first operand that is no C++ number.
class Expression {
 public:
  Expression(Formula& f, Value value) : f_(&f), value_(value) {}

  operator Value() const { return value_; }  // NOLINT(*-explicit-constructor)

  [[nodiscard]] ScalarType dtype() const { return f_->dtype(value_); }
  [[nodiscard]] Expression to(ScalarType dtype) const { return {*f_, f_->cast(value_, dtype)}; }

  /// A number or a value, in this one's dtype.
  [[nodiscard]] Expression like(double number) const {
    return {*f_, f_->constant(number, dtype())};
  }
  [[nodiscard]] Expression like(std::integral auto number) const {
    return {*f_, f_->constant(number, dtype())};
  }
  [[nodiscard]] Expression like(Value value) const { return {*f_, f_->cast(value, dtype())}; }

  /// `op_<function>` of this and `others`.
  template <typename... Others>
  [[nodiscard]] Expression apply(std::string_view function, const Others&... others) const {
    return {*f_, f_->apply(function, dtype(), {value_, like(others)...})};
  }

  /// The same for a comparison.
  template <typename Other>
  [[nodiscard]] Expression is(std::string_view relation, const Other& other) const {
    return {*f_, f_->apply(relation, at::kBool, {value_, like(other)})};
  }

  /// This where `condition` holds, and `otherwise` elsewhere.
  template <typename Other>
  [[nodiscard]] Expression where(Value condition, const Other& otherwise) const {
    return {*f_, f_->apply("where", dtype(), {condition, value_, like(otherwise)})};
  }

  [[nodiscard]] Expression reduce(Reducer reducer) const {
    return {*f_, f_->reduce(reducer, value_)};
  }

  Expression operator-() const { return apply("neg"); }
  Expression operator+(const auto& other) const { return apply("add", other); }
  Expression operator-(const auto& other) const { return apply("sub", other); }
  Expression operator*(const auto& other) const { return apply("mul", other); }
  Expression operator/(const auto& other) const { return apply("div", other); }

 private:
  Formula* f_;
  Value value_;
};

/// An argument or a view, as `dtype` and then widened to compute with.
Expression read_widened(Formula& f, const auto& source, ScalarType dtype) {
  return Expression(f, f.read(source, dtype)).to(wide(dtype));
}

}  // namespace tk
