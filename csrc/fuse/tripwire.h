#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

#include "fuse/debtor.h"

namespace tk {

/// Says that a debtor has yet to read a storage, or to write it, so that whoever comes to it next
/// can have that done first. The storage must outlive it.
///
/// tkops' own writes trip it, and those that dispatch/writes.h sees. From PyTorch 2.13 on every
/// write does, by the storage's materializer. Copy-on-write, the one hook before that, cannot
/// serve: it changes a storage's pointer with no lock, and so corrupts one that another thread only
/// reads.
class Tripwire {
 public:
  Tripwire(c10::StorageImpl* storage, std::weak_ptr<Debtor> debtor);
  /// For the writes that a counter counts, which may be to other data that its tensor has been
  /// given since. It too must outlive this.
  Tripwire(const c10::VariableVersion& counter, std::weak_ptr<Debtor> debtor);
  Tripwire(const Tripwire&) = delete;
  Tripwire& operator=(const Tripwire&) = delete;
  ~Tripwire();

  /// Whether the debtor owes the storage an update.
  void set_writes(bool writes);
  [[nodiscard]] bool writes() const { return writes_; }

  /// Flushes the debtors of a storage that is about to be written, but for `except`. Call it with
  /// no debtor's lock held.
  static void trip(c10::StorageImpl* storage);
  static void trip(const at::Tensor& written, const Debtor* except = nullptr);
  static void trip_all();

  static bool any();

  /// Whoever owes the storage an update, or null.
  static std::shared_ptr<Debtor> writer_of(const c10::StorageImpl* storage);

 private:
  Tripwire(const void* guarded, c10::StorageImpl* storage, std::weak_ptr<Debtor> debtor);

  /// Of one storage or counter, or of all if it is null.
  static void flush_debtors(const void* guarded, const Debtor* except);

  const void* guarded_;
  c10::StorageImpl* storage_;  // null if a counter is guarded
  std::weak_ptr<Debtor> debtor_;
  bool writes_ = false;
  bool hooked_ = false;  // the storage's materializer is ours
};

}  // namespace tk
