#pragma once

#include <c10/core/Storage.h>

#include <string_view>

namespace tk {

/// Whoever owes the values of pending storages: a Recording, or a Reprise. Call it with no debtor's
/// lock held.
class Debtor {
 public:
  Debtor() = default;
  Debtor(const Debtor&) = delete;
  Debtor& operator=(const Debtor&) = delete;
  virtual ~Debtor() = default;

  /// Computes the values of a storage, if it still owes them.
  virtual void demand(const c10::Storage& storage) = 0;

  /// Computes all that it owes, for a caller that did not ask for the results, and so is not told
  /// of a failure. `reason` is for the log.
  virtual void flush_quietly(std::string_view reason) noexcept = 0;
};

}  // namespace tk
