#pragma once

#include <c10/util/ArrayRef.h>
#include <c10/util/SmallVector.h>
#include <c10/util/env.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <vector>

namespace tk {

using MemoKey = c10::SmallVector<int64_t, 64>;

/// Whether each hit of each cache is compared with a fresh result, as it is in the tests.
inline bool checks_caches() {
  static const bool kChecks = c10::utils::check_env("TK_CHECK_CACHES").value_or(false);
  return kChecks;
}

/// A field that is worked out from the others at first need, and so tells no two values apart.
template <typename Value>
struct Derived : std::optional<Value> {
  bool operator==(const Derived& /*other*/) const { return true; }
};

/// Remembers recent results of a costly function, in a fixed amount of memory. Not thread-safe:
/// keep one per thread.
template <typename Value>
class Memo {
 public:
  /// `make` returns a `std::shared_ptr<Value>`.
  template <typename Make>
  std::shared_ptr<Value> get(const MemoKey& key, const Make& make) {
    Set& set = sets_[hash(key) >> (64 - kSetBits)];
    for (const Entry& entry : set.entries) {
      if (!std::ranges::equal(entry.key, key)) continue;
      TORCH_CHECK(!checks_caches() || *entry.value == *make(),
                  "a cache of tkops gave another result than a fresh computation does");
      return entry.value;
    }
    std::shared_ptr<Value> value = make();
    Entry& oldest = set.entries.at(set.filled++ % kWays);
    oldest.key.assign(key.begin(), key.end());
    oldest.value = value;
    return value;
  }

 private:
  // Room for the distinct calls of a large model's training step.
  static constexpr size_t kSetBits = 9;
  static constexpr size_t kWays = 4;

  struct Entry {
    std::vector<int64_t> key;
    std::shared_ptr<Value> value;
  };

  struct Set {
    std::array<Entry, kWays> entries;
    size_t filled = 0;
  };

  // Multiplicative hashing, whose top bits are the well mixed ones.
  static uint64_t hash(const MemoKey& key) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    uint64_t mixed = 0;
    for (const int64_t word : key) mixed = (mixed ^ (mixed >> 32) ^ word) * kGoldenRatio;
    return mixed;
  }

  std::vector<Set> sets_ = std::vector<Set>(size_t{1} << kSetBits);
};

}  // namespace tk
