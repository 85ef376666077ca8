#pragma once

#include <ATen/core/Tensor.h>

#include "ops/call.h"
#include "ops/numbers.h"

namespace tk {

/// Kinds of dtype, as bits.
enum Kinds : uint8_t {
  kBools = 1 << 0,
  kIntegers = 1 << 1,
  kReals = 1 << 2,
  kComplexes = 1 << 3,
};

inline c10::Scalar as_given(const c10::Scalar& number) { return number; }

/// An argument that can be printed, and nothing else.
class Quoted {
 public:
  explicit Quoted(const c10::IValue& argument) : argument_(&argument) {}

  friend std::ostream& operator<<(std::ostream& stream, const Quoted& quoted) {
    return stream << *quoted.argument_;
  }

 private:
  const c10::IValue* argument_;
};

/// What an operator's meaning is written with. It answers questions about the call's arguments,
/// which are named by their position in the schema, and builds the call's program.
///
/// An open number is the one thing about a call that its key leaves out. So its value leaves this
/// class only through number(), which pins the Call, and in the text of an error, which does too.
class Formula {
 public:
  /// Which dtypes a written argument may have.
  enum class OutDtype : uint8_t { kCastable, kSame, kAny };

  Formula(Call& call, ArgumentList arguments);

  [[nodiscard]] std::string_view name() const { return call_.overload->op->name; }
  [[nodiscard]] c10::Device device() const { return call_.device; }
  [[nodiscard]] bool in_place() const { return call_.overload->in_place(); }

  /// The argument of that name in the schema, or null if there is none or it is None. It must be
  /// neither a tensor nor a Scalar.
  [[nodiscard]] const c10::IValue* option(std::string_view name) const;
  [[nodiscard]] const at::Tensor* out() const;
  [[nodiscard]] bool has(int argument) const;
  /// Whether the schema takes a Scalar here. Compare is_number().
  [[nodiscard]] bool is_scalar(int argument) const {
    return call_.overload->scalars[argument] && has(argument);
  }
  [[nodiscard]] bool is_number(int argument) const {
    return tk::is_number(arguments_[argument], device());
  }
  /// Whether a number is open, and every open number is within the range of `dtype`.
  [[nodiscard]] bool surely_fits(int argument, ScalarType dtype) const;
  /// Whether a number is `special`, which is not open.
  [[nodiscard]] bool equals(int argument, double special) const;
  /// Pins the Call if the number is_open(). The other ways to use a number do not.
  [[nodiscard]] c10::Scalar number(int argument);
  /// For error messages.
  [[nodiscard]] Quoted given(int argument) const { return Quoted(arguments_[argument]); }
  [[nodiscard]] const at::Tensor& tensor(int argument) const {
    return arguments_[argument].toTensor();
  }
  [[nodiscard]] ScalarType dtype(int argument) const;
  [[nodiscard]] ScalarType dtype(Value value) const { return node(value).dtype; }

  /// PyTorch's type promotion over the arguments that are present.
  [[nodiscard]] ScalarType promote(std::initializer_list<int> arguments) const;

  /// Raises unless `dtype` is of one of the Kinds.
  void require(ScalarType dtype, int kinds) const;

  /// Raises a RuntimeError that names the operator, unless `holds`.
  template <typename... Parts>
  void check(bool holds, const Parts&... message) const {
    TORCH_CHECK(holds, call_.overload->name, "(): ", message...);
  }

  /// As check(), for dtypes that versions of PyTorch refuse with errors of different types.
  template <typename... Parts>
  void check_dtypes(bool holds, const Parts&... message) const {
    if (!holds) raise_as_twin(c10::str(call_.overload->name, "(): ", message...));
  }

  /// Raises if a number is out of the range of `dtype`.
  void check_range(int argument, ScalarType dtype, Derive derive = as_given);

  /// Raises Unsupported.
  [[noreturn]] void refuse(const std::string& reason) const;

  /// An argument as `dtype`. The arguments read decide the result's strides, the earliest most.
  Value read(int argument, ScalarType dtype);
  /// As read(), but a number is not rounded to 16 bits.
  Value read_wide(int argument, ScalarType dtype);
  Value constant(const c10::Scalar& number, ScalarType dtype);
  /// A constant that is derived from a number among the arguments.
  Value scalar(int argument, ScalarType dtype, Derive derive = as_given);
  /// As scalar(), but raises if it is out of range.
  Value checked_scalar(int argument, ScalarType dtype, Derive derive = as_given);
  Value cast(Value value, ScalarType dtype);
  /// `op_<function>` of the kernels, rounded to `dtype`.
  Value apply(std::string_view function, ScalarType dtype, std::initializer_list<Value> arguments);
  /// As apply(), for a function that takes dozens of instructions.
  Value apply_costly(std::string_view function, ScalarType dtype,
                     std::initializer_list<Value> arguments);
  /// The sum over the `reduced` dims of the first argument, read as `dtype`, in `accumulator`.
  Value sum(DimMask reduced, bool keep_dims, ScalarType dtype, ScalarType accumulator);

  void set_strides(DimVector strides) { strides_ = std::move(strides); }
  void set_contiguous();
  void set_out_dtype(OutDtype rule) { out_dtype_ = rule; }
  void depends_on_position() { call_.depends_on_position = true; }
  void may_raise() { call_.may_raise = true; }

  /// Completes the call.
  void finish(Value result);

 private:
  [[nodiscard]] const Node& node(Value value) const {
    return call_.program.nodes[static_cast<size_t>(value)];
  }
  [[nodiscard]] c10::Scalar peek(int argument) const { return number_in(arguments_[argument]); }
  Value add(Node node) { return Value{call_.program.add(std::move(node))}; }
  void raise_as_twin(const std::string& message) const;
  void check_computable(ScalarType dtype) const;
  void check_device(const at::Tensor& tensor) const;
  /// Applies a tensor's lazy negation and conjugation, each of which is its own inverse.
  Value resolve(Value value, const at::Tensor& tensor);
  Value fit_to_written(Value result, const at::Tensor& written);

  Call& call_;
  ArgumentList arguments_;
  c10::SmallVector<const at::Tensor*, 3> tensors_read_;
  bool read_number_ = false;
  std::optional<DimVector> strides_;
  OutDtype out_dtype_ = OutDtype::kCastable;
};

/// `dtype`, or the default floating-point dtype if it is integral.
inline ScalarType floating(ScalarType dtype) {
  return c10::isIntegralType(dtype, /*includeBool=*/true) ? c10::get_default_dtype_as_scalartype()
                                                          : dtype;
}

}  // namespace tk
