#pragma once

#include <c10/core/ScalarType.h>
#include <c10/util/DimVector.h>
#include <c10/util/FunctionRef.h>
#include <c10/util/SmallVector.h>

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

namespace tk {

using c10::DimVector;
using c10::ScalarType;

/// PyTorch's own limit on the rank of a reduction.
constexpr size_t kMaxRank = 64;
using DimMask = std::bitset<kMaxRank>;

/// The widest load or store, in bytes. Nothing depends on alignment beyond it.
constexpr int kVectorBytes = 16;

/// An element as it is stored.
using Words = std::array<uint32_t, 4>;

/// The values of a program's constants. Like addresses, they are left open until the launch.
using Constants = c10::SmallVector<Words, 4>;

/// Where an input or output lies. Addresses are left open, so that a plan can be used again.
struct Operand {
  int buffer = 0;        ///< Which of the addresses given at launch.
  int misalignment = 0;  ///< That address, modulo kVectorBytes.
  int64_t offset = 0;    ///< In bytes, from that address.
  DimVector strides;     ///< In bytes, for each dim of the program; 0 where it is broadcast.

  bool operator==(const Operand&) const = default;
};

struct Node {
  enum class Kind : uint8_t { kInput, kConstant, kApply, kSum, kOutput };

  Kind kind = Kind::kApply;
  ScalarType dtype = ScalarType::Undefined;  ///< The value is rounded to this.
  c10::SmallVector<int, 3> arguments;
  std::string_view function;  ///< kApply: `op_<function>` in the kernels, or empty for a cast.
  bool costly = false;        ///< kApply: bound by arithmetic rather than by memory.
  int constant = 0;           ///< kConstant: which of the values given at launch.
  Operand operand;            ///< kInput and kOutput.

  bool operator==(const Node&) const = default;
};

/// A small expression graph, evaluated at every index of `sizes`. Its sums run over the `reduced`
/// dims, and an output that has no stride in those dims gets one element per sum.
struct Program {
  std::vector<Node> nodes;
  DimVector sizes;
  DimMask reduced;

  bool operator==(const Program&) const = default;

  /// Appends a node and returns its index.
  int add(Node node);
  int add_input(ScalarType dtype, Operand operand);
  int add_output(int value, Operand operand);

  /// Drops the nodes that no output needs, and puts each of the others after its arguments.
  void prune();

  /// Restricts `dim` to `length` indices from `start` on.
  void narrow(size_t dim, int64_t start, int64_t length);

  /// The indices of the nodes of one kind.
  [[nodiscard]] c10::SmallVector<int, 8> find(Node::Kind kind) const;

  /// The inputs, then the outputs: the order in which kernels number their operands.
  [[nodiscard]] c10::SmallVector<const Node*, 8> operands() const;

  /// The place among operands() of the input that covers the most memory, or else of an output.
  [[nodiscard]] size_t largest_input() const;

  [[nodiscard]] int64_t numel() const;
  [[nodiscard]] int64_t reduced_numel() const;
  [[nodiscard]] bool costly() const;
  /// Whether it does more than move values of a dtype for which `holds`.
  [[nodiscard]] bool computes_with(c10::function_ref<bool(ScalarType)> holds) const;
  [[nodiscard]] bool computes_with_complex() const;

  /// Whether the operand has the same element all along the reduced dims.
  [[nodiscard]] bool per_row(const Node& operand) const;

  /// Whether the operand is too large to be broadcast, and so comes from memory, not from a cache.
  [[nodiscard]] bool is_streamed(const Node& operand) const { return extent(operand) >= numel(); }

  /// The bytes from the operand's first element to the end of its last.
  [[nodiscard]] int64_t extent(const Node& operand) const;
};

inline int element_size(ScalarType dtype) { return static_cast<int>(c10::elementSize(dtype)); }

}  // namespace tk
