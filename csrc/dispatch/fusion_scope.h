#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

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
  /// `log`, if given, gets an entry for each kernel and each split.
  explicit FusionScope(Log* log = nullptr);
  FusionScope(const FusionScope&) = delete;
  FusionScope& operator=(const FusionScope&) = delete;
  ~FusionScope();

  /// Ends the chain. The destructor does too, but cannot report a failure.
  void finish() const;

  /// Splits this thread's chain, if it has one. A failure is left for its results to raise.
  static void end_chain(std::string_view reason) noexcept;

  /// Null unless a scope is open, and not paused, on this thread.
  static Recording* recording();

 private:
  Recording* previous_;
  bool outermost_;
  bool logs_;
  Log* previous_log_ = nullptr;
  c10::impl::IncludeDispatchKeyGuard watch_{kWatchKey};
};

/// While one exists, this thread's calls run as if no scope were open.
class FusionPause {
  c10::impl::ExcludeDispatchKeyGuard guard_{c10::DispatchKeySet{kWatchKey, kCatchKey}};
};

}  // namespace tk
