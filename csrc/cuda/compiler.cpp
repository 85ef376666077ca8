#include "cuda/compiler.h"

#include <c10/util/ScopeExit.h>
#include <c10/util/StringUtil.h>

#include <algorithm>

#include "engine/disk_cache.h"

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
int nearest_known(const Nvrtc& nvrtc, int architecture) {
  int count = 0;
  check(nvrtc.architecture_count(&count));
  std::vector<int> known(count);
  check(nvrtc.architectures(known.data()));
  const auto above = std::ranges::upper_bound(known, architecture);
  TORCH_CHECK(above != known.begin(), "this PyTorch's NVRTC cannot compile for sm_", architecture,
              "; install a PyTorch built for an older CUDA");
  return *std::prev(above);
}

// NVRTC reports no patch level, so its file's size stands for that.
std::string release_of(const Nvrtc& nvrtc) {
  int major = 0;
  int minor = 0;
  check(nvrtc.version(&major, &minor));
  return c10::str(major, ".", minor, " ", release_of_library(nvrtc.version.address()));
}

// All that NVRTC is given. Both the image and its key are made from this alone.
class Job {
 public:
  Job(const Source& source, int architecture, const Nvrtc& nvrtc) : nvrtc_(nvrtc) {
    const int target = nearest_known(nvrtc, architecture);
    native_ = target == architecture;
    target_option_ = c10::str("--gpu-architecture=", native_ ? "sm_" : "compute_", target);
    options_.push_back(target_option_.c_str());
    for (const SourceFile& file : source.files()) {
      if (std::string_view(file.name).starts_with("glsl/")) continue;
      names_.push_back(file.name);
      texts_.push_back(file.text);
    }
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  [[nodiscard]] std::string key() const {
    std::string all = release_of(nvrtc_);
    for (const auto* strings : {&options_, &names_, &texts_}) {
      for (const char* string : *strings) (all += '\0') += string;
    }
    return digest(all);
  }

  [[nodiscard]] Compiled run() const {
    NvrtcProgram program = nullptr;
    check(nvrtc_.create(&program, texts_.front(), names_.front(),
                        static_cast<int>(names_.size()) - 1, &texts_[1], &names_[1]));
    const auto destroy = c10::make_scope_exit([&] { std::ignore = nvrtc_.destroy(&program); });
    const Status status =
        nvrtc_.compile(program, static_cast<int>(options_.size()), options_.data());
    std::string log = fetch(program, nvrtc_.log_size, nvrtc_.log);
    TORCH_CHECK(status == 0, "NVRTC could not compile a kernel with ", target_option_, ":\n", log,
                "\n", texts_.back());
    return {.image = native_ ? fetch(program, nvrtc_.cubin_size, nvrtc_.cubin)
                             : fetch(program, nvrtc_.ptx_size, nvrtc_.ptx),
            .log = std::move(log)};
  }

 private:
  const Nvrtc& nvrtc_;
  bool native_ = false;
  std::string target_option_;
  std::vector<const char*> options_{kOptions.begin(), kOptions.end()};
  // The translation unit, then its headers, of which the generated program is the last.
  std::vector<const char*> names_{"tk.cu"};
  std::vector<const char*> texts_{"#include \"cuda/kernel.cuh\"\n"};
};

}  // namespace

Compiled compile(const Source& source, int architecture, const Nvrtc& nvrtc) {
  return Job(source, architecture, nvrtc).run();
}

std::string cached_image(const Source& source, int architecture, const Nvrtc& nvrtc) {
  const Job job(source, architecture, nvrtc);
  return DiskCache(DiskCache::default_directory()).get(job.key(), [&] { return job.run().image; });
}

}  // namespace tk::cuda
