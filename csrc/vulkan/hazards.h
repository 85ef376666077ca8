#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace tk::vulkan {

/// Device memory that a command reads or writes.
struct Use {
  uint64_t address = 0;
  uint64_t bytes = 0;
  bool writes = false;

  [[nodiscard]] bool conflicts_with(const Use& other) const {
    return (writes || other.writes) && address < other.address + other.bytes &&
           other.address < address + bytes;
  }
};

/// Tells where a barrier is needed. It goes by address, so memory that is freed and given to
/// another tensor is covered like any other.
class Hazards {
 public:
  /// Notes a command, and returns whether a barrier must come before it.
  bool needs_barrier(std::span<const Use> uses) {
    const auto conflicts = [&](const Use& use) {
      return std::ranges::any_of(since_barrier_,
                                 [&](const Use& earlier) { return use.conflicts_with(earlier); });
    };
    const bool needed =
        since_barrier_.size() >= kMaxTracked || std::ranges::any_of(uses, conflicts);
    if (needed) since_barrier_.clear();
    since_barrier_.insert(since_barrier_.end(), uses.begin(), uses.end());
    return needed;
  }

 private:
  // Past this a barrier is cheaper than the search.
  static constexpr size_t kMaxTracked = 128;

  std::vector<Use> since_barrier_;
};

}  // namespace tk::vulkan
