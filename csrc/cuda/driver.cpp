#include "cuda/driver.h"

#include <ATen/DynamicLibrary.h>

#include <memory>

namespace tk::cuda {

Symbols open_library(const std::vector<std::string>& names) {
  std::string problems;
  for (const std::string& name : names) {
    try {
      const auto library =
          std::make_shared<at::DynamicLibrary>(name.c_str(), nullptr, /*leak_handle=*/true);
      return [library](const char* symbol) { return library->sym(symbol); };
    } catch (const at::DynamicLibraryError& error) {
      problems += c10::str("\n", error.what_without_backtrace());
    }
  }
  TORCH_CHECK(false, "tkops could not load a library that CUDA needs:", problems);
}

const Driver& Driver::get() {
  static const Driver kDriver{.library = open_library({"libcuda.so.1"}),
                              .torch = open_library({"libtorch_cuda.so"})};
  return kDriver;
}

void Driver::check(Status status, const char* doing) const {
  if (status == 0) return;
  const char* message = "unknown error";
  std::ignore = error_string(status, &message);
  TORCH_CHECK(false, "CUDA error while tkops was ", doing, ": ", message);
}

const Nvrtc& Nvrtc::get() {
  // PyTorch's own link to it leads to the right version, but loads only where there is a driver.
  static const Nvrtc kNvrtc{
      open_library({"libcaffe2_nvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12"})};
  return kNvrtc;
}

}  // namespace tk::cuda
