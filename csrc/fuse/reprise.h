#pragma once

#include <c10/util/flat_hash_map.h>

#include <list>
#include <mutex>

#include "fuse/compute.h"

namespace tk {

/// The way to make a result that only autograd holds, kept in place of its values. The backward
/// pass records it again. Anyone else who asks for the values, or is about to write one of its
/// leaves, has it computed.
///
/// Its steps are copies that nothing changes, so threads may share them. Its lock is taken under a
/// recording's, and never the other way round.
class Reprise final : public Debtor {
 public:
  /// Those that have been made of the steps of one cone.
  using Copies = ska::flat_hash_map<const Step*, StepPtr>;

  /// Takes over the storage of a step, all of whose leaves are inputs by now.
  static void take_over(Step& step, const Setting& setting, Copies& copies);

  /// What `replay` makes of its last step; or null, once it has been computed.
  StepPtr replay(c10::function_ref<StepPtr(const Step&)> replay);

  void demand(const c10::Storage& storage) override;
  void flush_quietly(std::string_view reason) noexcept override;

 private:
  std::mutex mutex_;
  Setting setting_;
  std::optional<c10::weak_intrusive_ptr<c10::StorageImpl>> storage_;
  StepPtr value_;
  std::list<Tripwire> tripwires_;  // of the leaves, whose storages `value_` holds
};

/// Goes through the steps of a cone that only autograd holds, in order, and returns those that had
/// better be computed again than stored. It marks the others as wanted. `at_end` of a function, the
/// tensors that others hold are its arguments and results, and cost nothing to keep.
std::vector<Step*> choose_reprises(std::span<Step* const> saved, bool at_end);

}  // namespace tk
