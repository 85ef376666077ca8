#include "cuda/compiler.h"

#include <c10/util/ScopeExit.h>
#include <c10/util/StringUtil.h>

#include <algorithm>

#include "cuda/disk_cache.h"
#include "cuda/driver.h"

namespace tk::cuda {
namespace {

// Contraction is off so that fusing changes no bit; the kernels ask for each FMA that they want.
constexpr std::array kOptions{"--std=c++17", "--fmad=false", "--device-as-default-execution-space",
                              "--disable-warnings", "--ptxas-options=--verbose"};

void check(Status status) { TORCH_CHECK(status == 0, "NVRTC failed with status ", status); }

std::string fetch(NvrtcProgram program, const Import<NvrtcProgram, size_t*>& size,
                  const Import<NvrtcProgram, char*>& contents) {
  size_t bytes = 0;
  check(size(program, &bytes));
  std::string text(bytes, '\0');
  check(contents(program, text.data()));
  return text;
}

// The newest architecture that NVRTC knows and that the GPU can run.
int nearest_known(int architecture) {
  const Nvrtc& nvrtc = Nvrtc::get();
  int count = 0;
  check(nvrtc.architecture_count(&count));
  std::vector<int> known(count);
  check(nvrtc.architectures(known.data()));
  const auto above = std::ranges::upper_bound(known, architecture);
  TORCH_CHECK(above != known.begin(), "this PyTorch's NVRTC cannot compile for sm_", architecture,
              "; install a PyTorch built for an older CUDA");
  return *std::prev(above);
}

}  // namespace

Compiled compile(const Source& source, int architecture) {
  const Nvrtc& nvrtc = Nvrtc::get();
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const SourceFile& file : source.files()) {
    names.push_back(file.name);
    texts.push_back(file.text);
  }
  NvrtcProgram program = nullptr;
  check(nvrtc.create(&program, "#include \"cuda/kernel.cuh\"\n", "tk.cu",
                     static_cast<int>(names.size()), texts.data(), names.data()));
  const auto destroy = c10::make_scope_exit([&] { std::ignore = nvrtc.destroy(&program); });

  const int target = nearest_known(architecture);
  const bool native = target == architecture;
  const std::string target_option =
      c10::str("--gpu-architecture=", native ? "sm_" : "compute_", target);
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target_option.c_str());
  const Status status = nvrtc.compile(program, static_cast<int>(options.size()), options.data());
  std::string log = fetch(program, nvrtc.log_size, nvrtc.log);
  TORCH_CHECK(status == 0, "NVRTC could not compile ", source.name, ":\n", log, "\n",
              source.program);
  return {.image = native ? fetch(program, nvrtc.cubin_size, nvrtc.cubin)
                          : fetch(program, nvrtc.ptx_size, nvrtc.ptx),
          .log = std::move(log)};
}

std::string cached_image(const Source& source, int architecture) {
  static const std::string kCompiler = [] {
    int major = 0;
    int minor = 0;
    check(Nvrtc::get().version(&major, &minor));
    std::string identity = c10::str(major, ".", minor, c10::Join(" ", kOptions));
    for (const SourceFile& file : embedded_files()) identity += file.text;
    return digest(identity);
  }();
  const DiskCache cache(DiskCache::default_directory());
  const std::string key =
      digest(c10::str(kCompiler, architecture, source.constants, source.program));
  if (auto image = cache.read(key)) return *std::move(image);
  std::string image = compile(source, architecture).image;
  cache.write(key, image);
  return image;
}

}  // namespace tk::cuda
