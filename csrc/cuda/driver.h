#pragma once

// The few functions of the CUDA driver and of NVRTC that we call. They are looked up at first use,
// so that the build needs no CUDA toolkit and the library loads where there is no GPU.

#include <ATen/DynamicLibrary.h>

#include <array>

namespace tk::cuda {

using Status = int;
using Context = struct OpaqueContext*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Stream = struct OpaqueStream*;
using NvrtcProgram = struct OpaqueProgram*;

/// CUdevice_attribute
enum class Attribute : int { kMultiprocessors = 16, kMajor = 75, kMinor = 76 };

/// CUlaunchAttribute, set to let a kernel start while the one before it drains.
struct alignas(8) DependentLaunch {
  int id = 6;
  int padding = 0;
  std::array<int, 16> value{1};
};

/// CUlaunchConfig
struct LaunchConfig {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
  Stream stream = nullptr;
  const DependentLaunch* attributes = nullptr;
  unsigned attribute_count = 0;
};

/// A function of a shared library that returns a status.
template <typename... Parameters>
class Import {
 public:
  Import(at::DynamicLibrary& library, const char* name)
      : function_(reinterpret_cast<Status (*)(Parameters...)>(library.sym(name))) {}

  [[nodiscard]] Status operator()(Parameters... arguments) const { return function_(arguments...); }

 private:
  Status (*function_)(Parameters...);
};

struct Driver {
  static const Driver& get();

  /// Raises unless `status` is success.
  void check(Status status, const char* doing) const;

  at::DynamicLibrary library{"libcuda.so.1", nullptr, /*leak_handle=*/true};
  Import<Status, const char**> error_string{library, "cuGetErrorString"};
  Import<int*> version{library, "cuDriverGetVersion"};
  Import<int*, int> device{library, "cuDeviceGet"};
  Import<int*, Attribute, int> attribute{library, "cuDeviceGetAttribute"};
  Import<Context*, int> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  Import<Context*> current_context{library, "cuCtxGetCurrent"};
  Import<Context> set_context{library, "cuCtxSetCurrent"};
  Import<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  Import<Module*, const void*> load_module{library, "cuModuleLoadData"};
  Import<Function*, Module, const char*> function{library, "cuModuleGetFunction"};
  Import<const LaunchConfig*, Function, void**, void**> launch{library, "cuLaunchKernelEx"};

  at::DynamicLibrary torch{"libtorch_cuda.so", nullptr, /*leak_handle=*/true};
  Import<int, Stream*> current_stream{torch, "aoti_torch_get_current_cuda_stream"};
};

/// The NVRTC that came with PyTorch.
struct Nvrtc {
  static const Nvrtc& get();

  // PyTorch's own link to it leads to the right version, but loads only where there is a driver.
  at::DynamicLibrary library{"libcaffe2_nvrtc.so", "libnvrtc.so.13", /*leak_handle=*/true};
  Import<int*, int*> version{library, "nvrtcVersion"};
  Import<int*> architecture_count{library, "nvrtcGetNumSupportedArchs"};
  Import<int*> architectures{library, "nvrtcGetSupportedArchs"};
  Import<NvrtcProgram*, const char*, const char*, int, const char* const*, const char* const*>
      create{library, "nvrtcCreateProgram"};
  Import<NvrtcProgram*> destroy{library, "nvrtcDestroyProgram"};
  Import<NvrtcProgram, int, const char* const*> compile{library, "nvrtcCompileProgram"};
  Import<NvrtcProgram, size_t*> log_size{library, "nvrtcGetProgramLogSize"};
  Import<NvrtcProgram, char*> log{library, "nvrtcGetProgramLog"};
  Import<NvrtcProgram, size_t*> cubin_size{library, "nvrtcGetCUBINSize"};
  Import<NvrtcProgram, char*> cubin{library, "nvrtcGetCUBIN"};
  Import<NvrtcProgram, size_t*> ptx_size{library, "nvrtcGetPTXSize"};
  Import<NvrtcProgram, char*> ptx{library, "nvrtcGetPTX"};
};

}  // namespace tk::cuda
