#include "dispatch/fusion_scope.h"

#include "dispatch/run.h"
#include "fuse/recording.h"

namespace tk {
namespace {

// Autograd's threads inherit dispatch keys from whoever calls backward(), so the key alone does not
// show that this thread has a scope.
thread_local Recording* open_recording = nullptr;

Recording& thread_recording() {
  thread_local const auto kRecording = std::make_shared<Recording>(backend_for);
  return *kRecording;
}

}  // namespace

FusionScope::FusionScope(Log* log)
    : previous_(open_recording), outermost_(recording() == nullptr), logs_(log != nullptr) {
  open_recording = &thread_recording();
  if (logs_) {
    open_recording->flush_quietly();
    previous_log_ = open_recording->log_to(log);
  }
}

void FusionScope::finish() const {
  if (outermost_ || logs_) thread_recording().flush();
}

FusionScope::~FusionScope() {
  if (outermost_ || logs_) thread_recording().flush_quietly();
  if (logs_) thread_recording().log_to(previous_log_);
  open_recording = previous_;
}

void FusionScope::end_chain(std::string_view reason) noexcept {
  if (open_recording != nullptr) open_recording->flush_quietly(reason);
}

Recording* FusionScope::recording() {
  if (open_recording == nullptr) return nullptr;
  const c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
  return (keys.included_ - keys.excluded_).has(kWatchKey) ? open_recording : nullptr;
}

}  // namespace tk
