#pragma once

#include <ATen/core/Tensor.h>

#include "engine/fault.h"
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
/// which are named by their position in the schema, and builds the call's programs.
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

  [[nodiscard]] int result_count() const { return static_cast<int>(call_.results.size()); }
  /// Of the argument of that name, if the schema has one.
  [[nodiscard]] std::optional<int> position(std::string_view name) const {
    return call_.overload->twin.schema().argumentIndexWithName(name);
  }
  /// The argument of that name in the schema, or null if there is none or it is None. It must be
  /// neither a tensor nor a Scalar.
  [[nodiscard]] const c10::IValue* option(std::string_view name) const;
  /// The same, or else `otherwise`.
  template <typename Option>
  [[nodiscard]] Option option(std::string_view name, Option otherwise) const {
    const c10::IValue* const given = option(name);
    return given != nullptr ? given->to<Option>() : otherwise;
  }
  /// The first `out` argument, or null.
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
  /// Of a list of tensors. An item may be None or undefined.
  [[nodiscard]] c10::ArrayRef<c10::IValue> items(int argument) const {
    return arguments_[argument].toListRef();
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

  // Values. Each belongs to the program that is being built.

  Value constant(const c10::Scalar& number, ScalarType dtype);
  /// A constant that is derived from a number among the arguments.
  Value scalar(int argument, ScalarType dtype, Derive derive = as_given);
  /// As scalar(), but raises if it is out of range.
  Value checked_scalar(int argument, ScalarType dtype, Derive derive = as_given);
  /// An Int that each call draws anew from its `generator`, or else from the CPU's default one.
  Value drawn_word();
  Value cast(Value value, ScalarType dtype);
  /// `op_<function>` of the kernels, rounded to `dtype`.
  Value apply(std::string_view function, ScalarType dtype, std::initializer_list<Value> arguments);
  /// As apply(), for a function that takes dozens of instructions.
  Value apply_costly(std::string_view function, ScalarType dtype,
                     std::initializer_list<Value> arguments);
  /// The total over each row, in the term's dtype or, if that is narrower, in an Int or a Float.
  Value reduce(Reducer reducer, Value term) { return reduce_parts(reducer, {term}).front(); }
  /// The same for a tally of several parts, which have one dtype.
  c10::SmallVector<Value, 3> reduce_parts(Reducer reducer, std::initializer_list<Value> parts);
  /// As reduce(), over each row up to and including each index. A program may have one scan or one
  /// sort, and then no reduction.
  Value scan(Reducer reducer, Value term);
  /// A scan that starts afresh wherever `restarts`. One thread walks each row, so rows must be
  /// short. A program may have several of these, and then only stores what comes of them.
  Value scan_from(Reducer reducer, Value term, Value restarts);
  /// At index j of a row, which is one dim, the place of the key that comes j-th in a stable sort,
  /// as an Int. NaN is the largest key, and -0.0 equals 0.0. The program may be left unevaluated
  /// from index `kept` on.
  Value sort(Value key, bool descending, int64_t kept);

  // Elementwise meanings need no more than these. They walk the broadcast shape of their tensors.

  /// An argument as `dtype`. The arguments read decide the result's strides, the earliest most.
  Value read(int argument, ScalarType dtype);
  /// As read(), but a number is not rounded to 16 bits.
  Value read_wide(int argument, ScalarType dtype);
  /// Makes `value` the result of that number. A meaning that returns its value is spared this.
  void give(int number, Value value);
  void set_strides(DimVector strides) { strides_ = std::move(strides); }
  void set_contiguous();
  void set_out_dtype(OutDtype rule) { out_dtype_ = rule; }
  void depends_on_position() { call_.depends_on_position = true; }
  void may_raise() { call_.may_raise = true; }

  // Other meanings say what they walk, and lay Views over it, which are broadcast as tensors are.

  /// Begins a program, which runs after those before it.
  void walk(c10::IntArrayRef sizes, DimMask reduced = {});
  /// See Call::contracts. It must come before any read.
  void contracts() { call_.contracts = true; }
  /// The terms in each of its rows.
  [[nodiscard]] int64_t row_length() const { return row_length_; }
  [[nodiscard]] View view(int argument) const;
  [[nodiscard]] View view(int argument, size_t item) const;
  /// Declares a result. If an argument stands for it, that is checked, and has the say in its dtype
  /// and strides. A result that is never declared is left out.
  View result(int number, ScalarType dtype, c10::IntArrayRef sizes, c10::IntArrayRef strides);
  /// The same, contiguous.
  View result(int number, ScalarType dtype, c10::IntArrayRef sizes);
  /// Contiguous memory in which one program leaves values for a later one.
  View temporary(ScalarType dtype, c10::IntArrayRef sizes);
  Value read(const View& view, ScalarType dtype);
  /// The view may be broadcast only along all of the reduced dims. It may be an argument's.
  void write(const View& view, Value value);

  /// `start` and the walk's indices times `strides`, as an Int or a Long. Only for an Int may any
  /// of them be negative.
  Value index(c10::IntArrayRef strides, ScalarType dtype, int64_t start = 0);
  Value index_along(int64_t dim, ScalarType dtype);
  /// The dtype that can count the steps through a table.
  static ScalarType step_dtype(const View& table);
  /// The element of `table` that lies `steps` on from that of `start`, which is a part of it.
  /// Nothing checks that it is there. Where a `condition` fails it is 0, and nothing is read.
  Value load(const View& table, const View& start, Value steps,
             std::optional<Value> condition = {});
  /// Likewise, where `condition` holds. No two indices may store different values in one place.
  void store(const View& table, const View& start, Value steps, Value value, Value condition);
  /// `value` where `condition` holds. Elsewhere it is 0, and the next read of a value from the
  /// device raises the complaint. Like any value, it is dropped unless something written needs it.
  Value checked(Value value, Value condition, const Complaint& complaint);

  /// Completes the call.
  void finish();

 private:
  Program& program();
  [[nodiscard]] const Node& node(Value value) const {
    return call_.programs.back().nodes[static_cast<size_t>(value)];
  }
  [[nodiscard]] c10::Scalar peek(int argument) const { return number_in(arguments_[argument]); }
  [[nodiscard]] bool is_argument(const View& view) const {
    return view.buffer >= 0 && view.buffer < std::ssize(arguments_);
  }
  Value add(Node node) { return Value{program().add(std::move(node))}; }
  Value constant_words(const Words& stored, ScalarType dtype);
  Operand operand_of(const View& view);
  /// The first two arguments of a load or a store.
  c10::SmallVector<int, 3> address(const View& table, const View& start, Value steps);
  void note_written(const View& view);
  void raise_as_twin(const std::string& message) const;
  void check_computable(ScalarType dtype) const;
  void check_device(const at::Tensor& tensor) const;
  /// Applies a tensor's lazy negation and conjugation, each of which is its own inverse.
  Value resolve(Value value, const View& view);

  Call& call_;
  ArgumentList arguments_;
  c10::SmallVector<const at::Tensor*, 3> tensors_read_;
  bool read_number_ = false;
  int64_t row_length_ = 1;
  std::optional<DimVector> strides_;
  OutDtype out_dtype_ = OutDtype::kCastable;
};

/// `dtype`, or the default floating-point dtype if it is integral.
inline ScalarType floating(ScalarType dtype) {
  return c10::isIntegralType(dtype, /*includeBool=*/true) ? c10::get_default_dtype_as_scalartype()
                                                          : dtype;
}

}  // namespace tk
