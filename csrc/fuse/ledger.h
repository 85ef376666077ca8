#pragma once

#include <c10/util/flat_hash_map.h>

#include <expected>

#include "fuse/step.h"

namespace tk {

/// Which step each storage stands for, in one recording. Not thread-safe.
class Ledger {
 public:
  /// Who would notice if a step were never stored.
  enum class Holder : uint8_t { kNobody, kAutograd, kAnyone };

  explicit Ledger(std::weak_ptr<Debtor> debtor) : debtor_(std::move(debtor)) {}

  static Holder holder_of(const Step& step);

  /// The step that a storage is owed, or null.
  [[nodiscard]] StepPtr debt(const c10::Storage& storage) const;
  [[nodiscard]] std::vector<StepPtr> debts() const;
  [[nodiscard]] size_t debt_count() const { return debts_.size(); }

  /// What a tensor's values are now, or else why they cannot be read later.
  std::expected<Origin, std::string_view> origin_of(const at::Tensor& tensor);

  /// Makes a step the value of its storage, which is new.
  void owe(StepPtr step);

  /// Makes a step, which has the tensor's layout, its values. Returns false if it cannot.
  /// `has_idle_object` tells that the storage has a Python object which the program does not hold.
  bool write(const at::Tensor& tensor, const StepPtr& step, bool has_idle_object);

  /// Strikes off a step that is in memory now, or is a reprise's, or has failed. One that is stored
  /// becomes an input, if it `is_read` any more.
  void settle(const StepPtr& step, bool is_read);

  /// Drops what nobody holds.
  void sweep();

  /// The memory that only this keeps alive, less what its results would take.
  [[nodiscard]] int64_t excess_bytes() const;

 private:
  using Key = const c10::StorageImpl*;

  static Key key_of(const Step& debt);
  /// Null if there is none yet.
  [[nodiscard]] std::shared_ptr<Hold> hold_on(const c10::Storage& storage) const;
  std::shared_ptr<Hold> hold(const c10::Storage& storage);
  StepPtr add_input(Key key, Layout layout, c10::Device device, Input input);
  StepPtr replayed(const Step& kept);
  bool update(const at::Tensor& tensor, const StepPtr& step, bool has_idle_object);

  std::weak_ptr<Debtor> debtor_;
  ska::flat_hash_map<Key, StepPtr> debts_;
  ska::flat_hash_map<Key, std::weak_ptr<Hold>> holds_;
  ska::flat_hash_map<Key, c10::SmallVector<std::weak_ptr<Step>, 1>> inputs_;
  ska::flat_hash_map<uint64_t, std::weak_ptr<Step>> replayed_;
};

}  // namespace tk
