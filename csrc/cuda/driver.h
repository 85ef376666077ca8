#pragma once

// The few functions of the CUDA driver and of NVRTC that we call. They are looked up at first use,
// so that the build needs no CUDA toolkit and the library loads where there is no GPU. All are
// in CUDA 12.0, under these names.

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace tk::cuda {

using Status = int;
using Context = struct OpaqueContext*;
using Library = struct OpaqueLibrary*;
using Entry = struct OpaqueEntry*;  // CUkernel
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

/// Gives the address of a library's function, or raises.
using Symbols = std::function<void*(const char* name)>;

/// The first of these libraries that loads. It stays loaded.
Symbols open_library(const std::vector<std::string>& names);

/// A function of a shared library that returns a status.
template <typename... Parameters>
class Import {
 public:
  Import(const Symbols& library, const char* name) : address_(library(name)) {}

  [[nodiscard]] Status operator()(Parameters... arguments) const {
    return reinterpret_cast<Status (*)(Parameters...)>(address_)(arguments...);
  }

  [[nodiscard]] const void* address() const { return address_; }

 private:
  void* address_;
};

struct Driver {
  static const Driver& get();

  /// Raises unless `status` is success.
  void check(Status status, const char* doing) const;

  Symbols library;
  Symbols torch;

  Import<Status, const char**> error_string{library, "cuGetErrorString"};
  Import<int*> version{library, "cuDriverGetVersion"};
  Import<int*, int> device{library, "cuDeviceGet"};
  Import<int*, Attribute, int> attribute{library, "cuDeviceGetAttribute"};
  Import<Context*, int> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  Import<Context*> current_context{library, "cuCtxGetCurrent"};
  Import<int*> device_of_context{library, "cuCtxGetDevice"};
  Import<Context> set_context{library, "cuCtxSetCurrent"};
  Import<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
  Import<Stream, int*> is_capturing{library, "cuStreamIsCapturing"};
  Import<Stream> query_stream{library, "cuStreamQuery"};
  Import<Library*, const void*, int*, void**, unsigned, int*, void**, unsigned> load{
      library, "cuLibraryLoadData"};
  Import<Library> unload{library, "cuLibraryUnload"};
  Import<Entry*, Library, const char*> entry{library, "cuLibraryGetKernel"};
  Import<Function*, Entry> function{library, "cuKernelGetFunction"};
  Import<const LaunchConfig*, Entry, void**, void**> launch{library, "cuLaunchKernelEx"};

  Import<int, Stream*> current_stream{torch, "aoti_torch_get_current_cuda_stream"};
};

/// While any thread captures a graph, the driver refuses to load, unload or query. This lifts that
/// for the calling thread.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  // If this fails, so does what it was for.
  void exchange() { std::ignore = driver_.exchange_capture_mode(&mode_); }

  const Driver& driver_;
  int mode_ = 2;  // CU_STREAM_CAPTURE_MODE_RELAXED
};

struct Nvrtc {
  /// The one that came with PyTorch.
  static const Nvrtc& get();

  Symbols library;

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
