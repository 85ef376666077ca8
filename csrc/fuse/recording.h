#pragma once

#include <mutex>

#include "fuse/compute.h"

namespace tk {

/// The fuser. It takes calls without running them, and hands out deferred tensors for their
/// results. A flush computes the results that somebody still holds, and never writes the rest to
/// memory.
///
/// One thread records, and any may flush or demand. Its lock is never held while another
/// recording's is taken, nor while a tensor or storage that Python may own is released.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  explicit Recording(BackendFinder find_backend) { setting_.find_backend = find_backend; }

  /// Takes a valid call, whose arguments are on the stack, and leaves its result there. Returns
  /// false, having flushed, if the call must run now.
  bool record(const std::shared_ptr<Call>& call, c10::Stack& stack);

  /// Computes every result that is still held. `reason` is for the log; empty at a chain's end. A
  /// failure poisons the results that it touches, and is raised once the others are there.
  void flush(std::string_view reason = {});

  /// As flush(), for a caller that did not ask for the results, and so is not told of a failure.
  void flush_quietly(std::string_view reason = {}) noexcept;

  /// Computes the result that has this storage, if it is pending. It still is after a failure.
  void demand(const c10::Storage& storage);

  /// Has an entry added to `log` for each cluster that runs and each split. Null stops that.
  /// Returns the log that it replaces.
  Log* log_to(Log* log);

 private:
  using Lock = std::scoped_lock<std::mutex>;
  using Tensors = c10::SmallVector<at::Tensor, 3>;

  /// Flushes if the chain cannot take a call with so many operands, or one on that stream.
  void make_room(size_t operands, const std::optional<c10::Stream>& stream);

  // These need the lock.
  [[nodiscard]] std::optional<int> pending_step(const c10::Storage& storage) const;
  std::optional<int> source_of(const at::Tensor& tensor);
  /// Gives the results, or else says why the call's steps cannot be added.
  std::variant<Tensors, std::string_view> add(Step& step, ArgumentList arguments, Backend* backend);
  void want(int demanded);
  /// Publishes what a demand stored, and moves to `finished` all that no held result needs.
  void settle(std::vector<Step>& finished);

  std::mutex mutex_;
  std::vector<Step> steps_;
  Setting setting_;
};

}  // namespace tk
