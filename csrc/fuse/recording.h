#pragma once

#include <mutex>
#include <thread>

#include "engine/memo.h"
#include "fuse/partition.h"

namespace tk {

/// The fuser. It takes calls without running them, and hands out deferred tensors for their
/// results. A flush computes the results that somebody still holds, and never writes the rest to
/// memory.
///
/// It belongs to one thread, though its tensors may be used from any.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  /// Gives a device's back end, or null if ATen's CPU kernels are to run.
  using BackendFinder = Backend* (*)(c10::Device);

  explicit Recording(BackendFinder find_backend) : find_backend_(find_backend) {}

  /// Takes a valid call, whose arguments are on the stack, and leaves its result there. Returns
  /// false, having flushed, if the call must run now.
  bool record(const std::shared_ptr<Call>& call, c10::Stack& stack);

  /// Computes every result that is still held. `reason` is for the log; empty at a chain's end.
  void flush(std::string_view reason = {});

  /// Computes the result that has this storage, if it is pending.
  void demand(const c10::Storage& storage);

  /// Has a line added to `log` for each group that runs and each split. Null stops that.
  void log_to(std::vector<std::string>* log) { log_ = log; }

 private:
  struct Compiled;
  using Lock = std::scoped_lock<std::recursive_mutex>;

  [[nodiscard]] std::optional<int> pending_step(const c10::Storage& storage) const;
  [[nodiscard]] bool is_full(size_t arguments) const;
  int source_of(const at::Tensor& tensor);
  void compute_wanted(std::string_view reason);
  std::shared_ptr<const Compiled> compile();
  void run(const Group& group, const std::optional<Plan>& plan);

  BackendFinder find_backend_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::recursive_mutex mutex_;
  std::vector<Step> steps_;
  Memo<const Compiled> memo_;
  std::vector<std::string>* log_ = nullptr;
};

}  // namespace tk
