#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <bitset>
#include <span>
#include <string_view>
#include <variant>

namespace tk {

class Formula;

/// A node of the program that a Formula builds.
enum class Value : int {};

/// The meaning of a tk name whose twin aten builds from other rows. They run as one fused chain.
constexpr std::monostate kFromParts;

/// An elementwise meaning returns its result. Any other writes its own.
using Meaning = std::variant<std::monostate, Value (*)(Formula&), void (*)(Formula&)>;

/// One row of the table in ops/meanings.
struct Operator {
  /// The ways by which a call reaches its meaning.
  enum Door : uint8_t {
    kNamed = 1 << 0,          ///< It has a tk name.
    kOnVulkan = 1 << 1,       ///< It serves aten's name on Vulkan.
    kFused = 1 << 2,          ///< It serves aten's name inside a FusionScope, on every device.
    kAccelerated = 1 << 3,    ///< And on CUDA under accelerate(), having been timed beside aten's.
    kFusedOnVulkan = 1 << 4,  ///< As kFused, but the other devices keep their libraries' kernels.

    kInternal = kOnVulkan | kFused,
    kVulkanAlone = kOnVulkan | kFusedOnVulkan,
    kPublic = kInternal | kNamed,
    kEveryDoor = kPublic | kAccelerated,
  };

  enum Trait : uint16_t {
    kPlain = 0,
    kMixes = 1 << 0,         ///< An element of its result depends on those in other places.
    kTakesNumbers = 1 << 1,  ///< In Python a number may stand for any of its tensors.
    kIgnoresSelf = 1 << 2,   ///< Does not read its first argument.
    kFills = 1 << 3,         ///< Writes one value everywhere, so its output may be expanded.
    kCopies = 1 << 4,        ///< Its source may be on another device than its destination.
    kKeepsApart = 1 << 5,    ///< Refuses any overlap of an output with an input.
    kByParts = 1 << 6,       ///< A call that is differentiated takes aten's composite.
    kUntraced = 1 << 7,      ///< So does one under torch.jit.trace, which records only the parts.
    kJoins = 1 << 8,         ///< It is `cat`, which a chain records as copies.
  };

  std::string_view name;
  /// Its overloads in aten, under `name` or `name_`. Overloads that take tensors come first.
  std::string_view overloads;
  Meaning meaning;
  int doors = kInternal;
  int traits = kPlain;

  [[nodiscard]] bool has(Door door) const { return (doors & door) != 0; }
  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// One overload of an operator. Its tk schema is its aten twin's.
struct Overload {
  const Operator* op;
  c10::OperatorHandle twin;
  std::string name;  ///< Without namespace or overload, such as "add_".
  size_t arity = 0;
  size_t results = 1;
  int written = -1;         ///< The argument that is its first result, if any. The rest follow it.
  std::bitset<32> scalars;  ///< The arguments that the schema calls Scalar.
  /// The same overload with a tensor for a number, where aten's own takes a detour through a copy.
  std::optional<c10::OperatorHandle> tensor_twin;
  /// The one that takes the same arguments, and then a tensor to write to.
  std::optional<c10::OperatorHandle> out_twin;

  [[nodiscard]] bool in_place() const { return written == 0; }
  [[nodiscard]] bool has_out() const { return written > 0; }
  [[nodiscard]] bool is_out(int argument) const { return has_out() && argument >= written; }

  /// The arguments that are its results.
  template <typename Item>
  [[nodiscard]] std::span<Item> outputs(std::span<Item> arguments) const {
    return written < 0 ? arguments.first(0) : arguments.subspan(written, results);
  }

  /// Such as "add_.Tensor".
  [[nodiscard]] std::string full_name() const;

  [[nodiscard]] std::span<c10::IValue> arguments(c10::Stack& stack) const {
    return std::span(stack).last(arity);
  }

  /// Replaces the arguments on the stack by the results, which it takes.
  void finish(c10::Stack& stack, std::span<at::Tensor> tensors) const;

  /// Hands the call to aten, from the top of the dispatcher.
  void call_twin(c10::Stack& stack) const;
};

/// In the order of their names.
std::span<const Overload> overloads();

/// The overload whose twin this is, or null.
const Overload* overload_of(const c10::OperatorHandle& twin);

}  // namespace tk
