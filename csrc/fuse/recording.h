#pragma once

#include <mutex>

#include "fuse/compute.h"
#include "fuse/ledger.h"

namespace tk {

/// The fuser. It takes calls without running them, and hands out deferred tensors for their
/// results. It computes those that somebody needs or still holds, and never writes the rest to
/// memory.
///
/// One thread records, and any may flush or demand. Its lock is never held while another
/// recording's is taken, nor while a tensor or storage that Python may own is released.
class Recording final : public Debtor {
 public:
  static std::shared_ptr<Recording> make(BackendFinder find_backend);

  /// Takes a valid call, whose arguments are on the stack, and leaves its result there. Returns
  /// false, having done as make_way() does, if the call must run now.
  bool record(const std::shared_ptr<Call>& call, c10::Stack& stack);

  /// As `empty_strided`, of a dense layout.
  at::Tensor blank(const Layout& layout, c10::Device device);

  /// For an operator that stays outside the chain: computes the results among its arguments.
  /// `name` and `reason` are for the log.
  void make_way(std::string_view name, std::string_view reason, ArgumentList arguments);

  /// Computes every result that is still held. `reason` is for the log; empty at a chain's end. A
  /// failure poisons the results that it touches, and is raised once the others are there.
  void flush(std::string_view reason = {});

  void flush_quietly(std::string_view reason = {}) noexcept override;

  /// The storage is still pending after a failure.
  void demand(const c10::Storage& storage) override;

  /// Has an entry added to `log` for each cluster that runs, each split and each operator that
  /// stays outside. Null stops that. Returns the log that it replaces.
  Log* log_to(Log* log);
  void note_outside(std::string_view name);

  // These are for the thread that records.
  [[nodiscard]] bool logs() const { return setting_.log != nullptr; }
  /// Whether results that only autograd holds may become reprises.
  std::atomic<bool> keeps_reprises = false;

 private:
  class Lock;
  using Tensors = c10::SmallVector<at::Tensor, 3>;
  struct Reason {
    std::string_view subject;
    std::string_view text;
  };

  /// Gives the stream of work on a device, having flushed if the chain cannot take any more there.
  std::optional<c10::Stream> make_room(c10::Device device);
  void demand(ArgumentList arguments, const Reason& reason);
  /// Flushes if waiting takes more memory than computing would.
  void relieve();
  void flush(const Reason& reason, bool is_quiet);

  // These need the lock.
  /// Gives the results, or else says why the call's steps cannot be added.
  std::expected<Tensors, std::string_view> add(Step::Making making, ArgumentList arguments,
                                               bool has_idle_object);
  at::Tensor stand_in_for(const StepPtr& step);
  /// With no `demanded` steps it is a flush.
  std::optional<Failure> compute(std::vector<StepPtr> demanded, const Reason& reason);
  /// Hands each step of a cone that has been computed to its tensors, or to a reprise.
  void settle(Steps cone, std::span<Step* const> reprises, bool is_flush,
              const std::optional<Failure>& failure);

  std::weak_ptr<Debtor> self_;
  std::mutex mutex_;
  std::optional<Ledger> ledger_;
  Setting setting_;
  std::atomic<bool> idle_ = true;
  bool too_deep_ = false;
  size_t unswept_ = 0;     // calls since the last sweep
  size_t unrelieved_ = 0;  // operators outside since relieve() last looked
  // Of an update, in a flush whose caller was not told. Its tensor has the old values, unpoisoned.
  std::optional<Failure> untold_;
};

}  // namespace tk
