#include "cuda/driver.h"

namespace tk::cuda {

const Driver& Driver::get() {
  static const Driver kDriver;
  return kDriver;
}

void Driver::check(Status status, const char* doing) const {
  if (status == 0) return;
  const char* message = "unknown error";
  std::ignore = error_string(status, &message);
  TORCH_CHECK(false, "CUDA error while tkops was ", doing, ": ", message);
}

const Nvrtc& Nvrtc::get() {
  static const Nvrtc kNvrtc;
  return kNvrtc;
}

}  // namespace tk::cuda
