#pragma once

#include <c10/core/ScalarType.h>
#include <c10/util/DimVector.h>
#include <c10/util/FunctionRef.h>
#include <c10/util/SmallVector.h>

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/reducer.h"

namespace tk {

using c10::DimVector;
using c10::ScalarType;

/// PyTorch's own limit on the rank of a reduction.
constexpr size_t kMaxRank = 64;
using DimMask = std::bitset<kMaxRank>;

/// The widest load or store, in bytes. Nothing depends on alignment beyond it.
constexpr int kVectorBytes = 16;

/// The values of a program's constants. Like addresses, they are left open until the launch.
using Constants = c10::SmallVector<Words, 4>;

// Buffers whose addresses are not given at launch.
constexpr int kScratch = -1;      ///< The plan's own memory.
constexpr int kFaultRecord = -2;  ///< See Backend::fault_record().
constexpr int kNoMemory = -3;     ///< It starts at 0, so a position in it is an index.

/// Where an input, output or position lies. Addresses are left open, so that a plan can be used
/// again.
struct Operand {
  int buffer = 0;        ///< Which of the addresses given at launch.
  int misalignment = 0;  ///< That address, modulo kVectorBytes.
  int64_t offset = 0;    ///< In bytes, from that address.
  DimVector strides;     ///< In bytes, for each dim of the program; 0 where it is broadcast.
  int64_t reach = 0;     ///< Of a position: how many bytes from it on may be loaded or stored.

  bool operator==(const Operand&) const = default;
};

struct Node {
  enum class Kind : uint8_t {
    kInput,     ///< The operand's element.
    kPosition,  ///< Not the element but its address, as an Int or a Long.
    kConstant,
    kApply,
    kReduce,  ///< Its arguments are the parts of one term's tally. It has no value of its own.
    kScan,    ///< (term): as kReduce, but over the row only up to each index. See Program.
    kSort,    ///< (key, place): likewise, but its parts are the pair that comes there in order.
    kPart,    ///< (kReduce, kScan or kSort): a part of its total.
    kFactor,  ///< (value): a cast, and where a side of a Contraction ends. `part` is the side.
    kLoad,    ///< (position, steps[, condition]): the element so many elements further on, or 0.
    kStore,   ///< (position, steps, value, condition). Not in a program that reduces.
    kCheck,   ///< (position, value, condition, detail, tag): the value, or else 0 and a Fault.
    kOutput,
  };

  Kind kind = Kind::kApply;
  ScalarType dtype = ScalarType::Undefined;  ///< The value is rounded to this.
  c10::SmallVector<int, 3> arguments;
  std::string function;  ///< kApply: `op_<function>` in the kernels, or empty for a cast.
  bool costly = false;   ///< kApply: bound by arithmetic rather than by memory.
  Reducer reducer = Reducer::kSum;  ///< kReduce, kScan.
  bool descending = false;          ///< kSort: by key. Equal keys always go by rising place.
  int64_t kept =
      0;         ///< kSort: the program may be left unevaluated beyond so many indices of a row.
  int part = 0;  ///< kPart, kFactor.
  int constant = 0;  ///< kConstant: which of the values given at launch.
  Operand operand;   ///< Where has_operand().

  bool operator==(const Node&) const = default;

  [[nodiscard]] bool is_source() const { return kind == Kind::kInput || kind == Kind::kPosition; }
  [[nodiscard]] bool has_operand() const { return is_source() || kind == Kind::kOutput; }
  [[nodiscard]] bool merges() const { return kind == Kind::kReduce || kind == Kind::kScan; }
  [[nodiscard]] bool has_parts() const { return merges() || kind == Kind::kSort; }
};

/// What a kCheck that fails stores at its position.
struct Fault {
  int64_t value = 0;
  int32_t detail = 0;
  int32_t tag = 0;  ///< Never 0.
};

/// A small expression graph, evaluated at every index of `sizes`. The indices that differ only in
/// the `reduced` dims make up a row. Reductions run along rows, and an output that has no stride in
/// those dims gets one element per row.
///
/// Instead of reductions a program may have one scan or one sort. A scan goes along a row with the
/// last dim fastest, and an output with one element per row gets the last. A sort takes one dim.
struct Program {
  std::vector<Node> nodes;
  DimVector sizes;
  DimMask reduced;

  bool operator==(const Program&) const = default;

  /// Appends a node and returns its index.
  int add(Node node);
  int add_input(ScalarType dtype, Operand operand);
  int add_part(int reduction, int part);
  int add_output(int value, Operand operand);

  /// Drops the nodes that no output or store needs or that repeat others, and puts each of the
  /// others after its arguments.
  void prune();

  /// Restricts `dim` to `length` indices from `start` on.
  void narrow(size_t dim, int64_t start, int64_t length);

  /// The indices of the nodes of one kind.
  [[nodiscard]] c10::SmallVector<int, 8> find(Node::Kind kind) const;

  [[nodiscard]] bool has(Node::Kind kind) const;

  /// The sources, then the outputs: the order in which kernels number their operands.
  [[nodiscard]] c10::SmallVector<const Node*, 8> operands() const;

  /// The place among operands() of the input that covers the most memory, or else of an output.
  [[nodiscard]] size_t largest_input() const;

  /// The last output, or else the largest input.
  [[nodiscard]] const Node& main_operand() const;

  /// Whether it loads or stores at computed addresses. Its kernels then take an element at a time,
  /// so that they never compute one from the padding of a vector.
  [[nodiscard]] bool computes_addresses() const;

  [[nodiscard]] int64_t numel() const;
  [[nodiscard]] int64_t reduced_numel() const;
  [[nodiscard]] bool costly() const;
  /// Whether it does more than move values of a dtype for which `holds`.
  [[nodiscard]] bool computes_with(c10::function_ref<bool(ScalarType)> holds) const;
  [[nodiscard]] bool computes_with_complex() const;

  /// Whether the operand has the same element all along the reduced dims.
  [[nodiscard]] bool per_row(const Node& operand) const;

  /// Whether the operand is too large to be broadcast, and so comes from memory, not from a cache.
  [[nodiscard]] bool is_streamed(const Node& operand) const {
    return operand.kind != Node::Kind::kPosition && extent(operand) >= numel();
  }

  /// The bytes from the operand's first element to the end of its last.
  [[nodiscard]] int64_t extent(const Node& operand) const;
};

inline int element_size(ScalarType dtype) { return static_cast<int>(c10::elementSize(dtype)); }

/// The words that an element takes among arguments and in shared memory.
inline int words_in(ScalarType dtype) { return (element_size(dtype) + 3) / 4; }

}  // namespace tk
