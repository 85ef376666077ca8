#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

namespace tk::vulkan {

/// The free ranges within blocks of addresses. Takes the best fit, and joins neighbours of one
/// block.
class FreeList {
 public:
  void add_block(uint64_t address, uint64_t bytes);

  /// Forgets a block if all of it is free, and returns whether it was.
  bool remove_block(uint64_t address, uint64_t bytes);

  std::optional<uint64_t> take(uint64_t bytes);
  void give_back(uint64_t address, uint64_t bytes);

 private:
  using Ranges = std::map<uint64_t, uint64_t>;

  void insert(uint64_t address, uint64_t bytes);
  void erase(Ranges::iterator range);

  std::set<uint64_t> block_starts_;
  Ranges by_address_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;
};

}  // namespace tk::vulkan
