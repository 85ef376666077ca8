#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <memory>
#include <string_view>

#include "fuse/log.h"

namespace tk {

class Recording;

/// Sees every operator first while a FusionScope is open. Stock PyTorch leaves this key unused.
constexpr c10::DispatchKey kWatchKey = c10::DispatchKey::DeferredInit;

/// Added to a call that is in our table, to catch it again below autograd. Also unused.
constexpr c10::DispatchKey kCatchKey = c10::DispatchKey::CustomRNGKeyId;

/// While one is open, this thread's calls to the operators in our table, by tk's name or by aten's,
/// are recorded and run fused. Scopes nest, and the outermost ends the chain.
class FusionScope {
 public:
  /// How far the outermost scope's fusing goes.
  enum class Reach : uint8_t {
    kForward,   ///< Each gradient's formula is fused by itself.
    kBackward,  ///< A chain goes on across autograd's nodes, and recomputes rather than keeps. That
                ///< needs watch_writes(), and the hooks of tkops/_torch_private.py.
  };

  explicit FusionScope(Reach reach = Reach::kForward);
  FusionScope(const FusionScope&) = delete;
  FusionScope& operator=(const FusionScope&) = delete;
  ~FusionScope();

  /// Ends the chain. The destructor does too, but cannot report a failure.
  void finish() const;

  /// Opens a scope that ends no chain, until `life` is over or this thread's dispatch keys are put
  /// back. It is for autograd, which does both after each node.
  static void open_while(std::weak_ptr<const void> life);

  /// Splits this thread's chain, if it has one. A failure is left for its results to raise.
  static void end_chain(std::string_view reason) noexcept;

  /// Null unless a scope is open, and not paused, on this thread.
  static Recording* recording();

  /// This thread's, whether or not one is.
  static const std::shared_ptr<Recording>& thread_recording();

 private:
  bool outermost_;
  bool kept_reprises_ = false;
  c10::impl::IncludeDispatchKeyGuard watch_{kWatchKey};
};

/// While one exists, this thread's calls run as if no scope were open.
class FusionPause {
  c10::impl::ExcludeDispatchKeyGuard guard_{c10::DispatchKeySet{kWatchKey, kCatchKey}};
};

/// While one exists, `log` gets an entry for each kernel, each split and each operator that stays
/// outside, of this thread's chains.
class FusionLog {
 public:
  explicit FusionLog(Log& log);
  FusionLog(const FusionLog&) = delete;
  FusionLog& operator=(const FusionLog&) = delete;
  ~FusionLog();

 private:
  Log* previous_;
};

}  // namespace tk
