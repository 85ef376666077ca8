#pragma once

#include <exception>

#include "engine/memo.h"
#include "engine/plan.h"
#include "ops/table.h"
#include "ops/view.h"

namespace tk {

using ArgumentList = std::span<const c10::IValue>;

/// A call that is valid in PyTorch, but not for our kernels: an exotic dtype, say.
class Unsupported : public c10::NotImplementedError {
 public:
  using NotImplementedError::NotImplementedError;
};

/// Turns an argument into the number that a kernel needs, such as its reciprocal.
using Derive = c10::Scalar (*)(const c10::Scalar&);

/// A constant that is taken from an argument anew for each call. See is_open().
struct OpenConstant {
  int constant = 0;
  int argument = 0;
  ScalarType dtype = ScalarType::Undefined;
  Derive derive = nullptr;

  bool operator==(const OpenConstant&) const = default;
};

/// An exception that is kept to be raised later.
struct Failure {
  std::exception_ptr exception;
  std::string message;

  /// Of the exception being handled.
  static Failure of(const std::exception& error);

  bool operator==(const Failure& other) const { return message == other.message; }
};

/// How a call reads one of its tensors.
struct Reading {
  ScalarType dtype = ScalarType::Undefined;  ///< Undefined if it does not.
  bool has_dims = false;                     ///< Or else it counts less in type promotion.
  bool conjugated = false;
  bool negated = false;

  bool operator==(const Reading&) const = default;
};

struct Result {
  ScalarType dtype = ScalarType::Undefined;  ///< Undefined for one that is left out.
  DimVector sizes;
  DimVector strides;
  bool resizes = false;       ///< If so, describe the call again once its `out` has been resized.
  std::optional<int> output;  ///< The node that writes it, if the call splices.

  bool operator==(const Result&) const = default;
};

/// All that follows from an overload and its arguments, apart from addresses and open numbers.
struct Call {
  const Overload* overload = nullptr;
  c10::Device device = c10::kCPU;
  /// Set if the call is invalid or Unsupported; the fields below then mean nothing.
  std::optional<Failure> error;

  /// They run in turn. Their buffers are the arguments by position, then the results, and then the
  /// items of lists of tensors.
  std::vector<Program> programs;
  int64_t scratch_bytes = 0;
  c10::SmallVector<Reading, 4> readings;  ///< For each argument.
  c10::SmallVector<Result, 1> results;
  c10::SmallVector<int, 2> updated;  ///< Arguments that it writes, though they are no results.
  /// Whether it is one program that finds its elements by strides, and writes each result whole.
  /// It can then be part of a longer one.
  bool splices = true;
  /// It reads each element many times, so a chain takes its tensors from memory, and can only go on
  /// after it.
  bool contracts = false;
  Constants constants;
  c10::SmallVector<OpenConstant, 2> open_constants;
  c10::SmallVector<int, 2> drawn_constants;  ///< See Formula::drawn_word().
  /// Something else depends on the value of an open number, so this Call serves no other.
  bool pinned = false;
  /// ATen's CPU kernel may round an element differently in its vector loop and in its scalar tail.
  bool depends_on_position = false;
  bool may_raise = false;  ///< ATen's CPU kernel refuses some values, such as a divisor of 0.
  ScalarType default_dtype = c10::get_default_dtype_as_scalartype();

  Derived<Plan> plan;
  Derived<bool> can_run_later;  ///< By ATen's CPU kernel, in a fused chain.

  bool operator==(const Call&) const = default;

  /// Of a call that splices.
  [[nodiscard]] const Program& program() const { return programs.front(); }
  [[nodiscard]] bool computes_with_complex() const;
  [[nodiscard]] bool can_run_on(const Backend& backend) const;

  /// For one run of the call: it advances the generator of a call that draws.
  [[nodiscard]] Constants constants_for(ArgumentList arguments) const;

  void raise_any_error() const {
    if (error) std::rethrow_exception(error->exception);
  }
};

/// The device that a call runs on: the first that is not the CPU.
c10::Device device_of(ArgumentList arguments);

/// Whether an argument is a value that the host reads: a number, or a 0-dim CPU tensor beside
/// tensors on another device.
bool is_number(const c10::IValue& argument, c10::Device device);

/// Whether an argument is a tensor in the device's memory.
inline bool is_operand(const c10::IValue& argument, c10::Device device) {
  return argument.isTensor() && argument.toTensor().defined() && !is_number(argument, device);
}

/// Whether an argument is a list of tensors, some of which may be absent.
inline bool holds_tensors(const c10::IValue& argument) {
  return argument.isList() && (argument.isTensorList() || argument.isOptionalTensorList());
}

/// Checks a call and works out its program. Each thread remembers the calls that it has seen, so
/// that a repeated one costs a hash.
std::shared_ptr<Call> describe(const Overload& overload, ArgumentList arguments,
                               c10::Device device);

}  // namespace tk
