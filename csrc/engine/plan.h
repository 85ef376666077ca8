#pragma once

#include <span>

#include "engine/backend.h"

namespace tk {

struct Contraction;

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
  void add_contraction(const Program& program, const Contraction& contraction);
  void add_row_program(const Program& program);
  void add_scan(Program program);
  /// For rows too long for one launch: each piece starts from where the one before it ended.
  void add_scan_in_pieces(const Program& program);
  void add_sort(Program program);
  /// In as many launches as Limits::max_work asks for.
  void add_sort_pass(const Program& program, Schedule schedule);

  /// Keeps `bytes` more of the scratch memory, until the program that is being added has all its
  /// launches.
  void reserve(int64_t bytes);
  /// Reserves an array that is dense in the dims `order` of `sizes`, and broadcast in the others.
  Operand reserve_array(ScalarType dtype, c10::IntArrayRef sizes, const DimOrder& order);

  Backend* backend_;
  c10::SmallVector<Launch, 1> launches_;
  int64_t scratch_bytes_ = 0;
  int64_t scratch_in_use_ = 0;  // by the programs that are being added
};

}  // namespace tk
