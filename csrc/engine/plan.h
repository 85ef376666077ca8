#pragma once

#include <span>

#include "engine/backend.h"

namespace tk {

/// The launches that carry out a program on one device. It can be run any number of times, on any
/// buffers that are aligned as the program's operands say.
class Plan {
 public:
  /// Chooses the kernels, and compiles those that are new.
  Plan(Program program, Backend& backend);

  /// `buffers` holds an address for each `Operand::buffer`, and `constants` a value for each
  /// `Node::constant`.
  void run(std::span<const void* const> buffers, std::span<const Words> constants) const;

  [[nodiscard]] size_t launch_count() const { return launches_.size(); }
  [[nodiscard]] Backend& backend() const { return *backend_; }

 private:
  void add(Program program);
  void add_elementwise(Program program);
  void add_reduction(const Program& program);
  /// A launch that writes partial sums over the dims `first`, and then whatever adds them up.
  void add_two_passes(const Program& program, const DimOrder& order, DimMask first);
  void add_row_program(const Program& program);

  /// Room for `copies` sets of the program's sums, each dense in `order`. It is free again once the
  /// program that is being added has all its launches.
  Operand reserve_sums(const Program& program, const DimOrder& order, int64_t copies);

  Backend* backend_;
  c10::SmallVector<Launch, 1> launches_;
  int64_t scratch_bytes_ = 0;
  int64_t scratch_in_use_ = 0;  // by the programs that are being added
};

}  // namespace tk
