#pragma once

#include "engine/space.h"

namespace tk {

/// How one launch leaves the tallies of a program with one stage in scratch memory for a later one.
/// A set of them has an array for each part of each reduction, which is dense in `order`.
class Handover {
 public:
  /// The first set starts `start` bytes into the scratch memory.
  Handover(const Program& program, const DimOrder& order, int64_t start);

  [[nodiscard]] int64_t set_bytes() const { return set_bytes_; }

  // Each of these takes the program that it was made for, or a piece of that.

  /// The program that writes a set, and nothing else.
  [[nodiscard]] Program writing(Program program, int64_t set) const;

  /// The program that merges `sets` of them, which stand for the dims `merged`.
  [[nodiscard]] Program merging(Program program, DimMask merged, int64_t sets) const;

 private:
  struct Array {
    int reduction;
    int part;
    Operand operand;
  };

  c10::SmallVector<Array, 3> arrays_;
  int64_t set_bytes_ = 0;
};

/// A program in two. The head is its first stage, with the outputs that need no more than that. It
/// leaves what is settled then in `bytes` of scratch memory, for the tail.
struct Peeled {
  Program head;
  Program tail;
  int64_t bytes = 0;
};

Peeled peel(const Program& program, const DimOrder& order, int64_t start);

/// The program without the outputs for which `drops(index)` holds.
Program without_outputs(Program program, c10::function_ref<bool(int)> drops);

/// Blanks its outputs and stores, and leaves the other nodes their numbers.
void drop_writes(Program& program);

}  // namespace tk
