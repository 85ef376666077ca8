#include "dispatch/fusion_scope.h"

#include "dispatch/run.h"
#include "fuse/recording.h"

namespace tk {
namespace {

// Autograd's threads inherit dispatch keys from whoever calls backward(), so the key alone does not
// show that this thread has a scope.
thread_local int open_scopes = 0;
thread_local std::weak_ptr<const void> node_life;

// Null before the thread's first scope, and once it is ending.
thread_local Recording* own_recording = nullptr;

struct ThreadRecording {
  ThreadRecording() { own_recording = recording.get(); }
  ThreadRecording(const ThreadRecording&) = delete;
  ThreadRecording& operator=(const ThreadRecording&) = delete;
  ~ThreadRecording() { own_recording = nullptr; }

  std::shared_ptr<Recording> recording = Recording::make(backend_for);
};

}  // namespace

const std::shared_ptr<Recording>& FusionScope::thread_recording() {
  thread_local const ThreadRecording kOwn;
  return kOwn.recording;
}

FusionScope::FusionScope(Reach reach) : outermost_(recording() == nullptr) {
  if (outermost_)
    kept_reprises_ = thread_recording()->keeps_reprises.exchange(reach == Reach::kBackward);
  ++open_scopes;
}

void FusionScope::finish() const {
  if (outermost_) own_recording->flush();
}

FusionScope::~FusionScope() {
  --open_scopes;
  if (!outermost_) return;
  own_recording->flush_quietly();
  own_recording->keeps_reprises = kept_reprises_;
}

void FusionScope::open_while(std::weak_ptr<const void> life) {
  thread_recording();
  node_life = std::move(life);
  c10::impl::tls_set_dispatch_key_included(kWatchKey, true);
}

void FusionScope::end_chain(std::string_view reason) noexcept {
  if (own_recording != nullptr) own_recording->flush_quietly(reason);
}

Recording* FusionScope::recording() {
  if (own_recording == nullptr || (open_scopes == 0 && node_life.expired())) return nullptr;
  const c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  return (keys.included_ - keys.excluded_).has(kWatchKey) ? own_recording : nullptr;
}

FusionLog::FusionLog(Log& log) {
  FusionScope::thread_recording()->flush_quietly();
  previous_ = own_recording->log_to(&log);  // NOLINT(*-prefer-member-initializer): after the flush
}

FusionLog::~FusionLog() {
  own_recording->flush_quietly();
  own_recording->log_to(previous_);
}

}  // namespace tk
