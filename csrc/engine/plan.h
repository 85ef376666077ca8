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

  /// For programs that run in turn, and pass values on in the first `scratch_bytes` of kScratch.
  Plan(std::span<const Program> programs, int64_t scratch_bytes, Backend& backend);

  /// `buffers` holds an address for each `Operand::buffer`, and `constants` a value for each
  /// `Node::constant`.
  void run(std::span<const void* const> buffers, std::span<const Words> constants) const;

  [[nodiscard]] size_t launch_count() const { return launches_.size(); }
  [[nodiscard]] Backend& backend() const { return *backend_; }

 private:
  void add(Program program);
  void add_elementwise(Program program);
  void add_reduction(const Program& program);
  /// A launch that reduces the dims `first`, and then whatever merges its tallies.
  void add_two_passes(const Program& program, const DimOrder& order, DimMask first);
  void add_row_program(const Program& program);

  /// Keeps `bytes` more of the scratch memory, until the program that is being added has all its
  /// launches.
  void reserve(int64_t bytes);

  Backend* backend_;
  c10::SmallVector<Launch, 1> launches_;
  int64_t scratch_bytes_ = 0;
  int64_t scratch_in_use_ = 0;  // by the programs that are being added
};

}  // namespace tk
