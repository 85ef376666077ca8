#include "vulkan/compiler.h"

#include <algorithm>
#include <cstring>
#include <shaderc/shaderc.hpp>

#include "engine/disk_cache.h"
#include "vulkan/matrices.h"

namespace tk::vulkan {
namespace {

class Includer final : public shaderc::CompileOptions::IncluderInterface {
 public:
  explicit Includer(const Source& source) {
    for (const SourceFile& file : source.files()) {
      files_.push_back(
          {file.name, std::strlen(file.name), file.text, std::strlen(file.text), nullptr});
    }
  }

  shaderc_include_result* find(std::string_view name) {
    const auto found = std::ranges::find(files_, name, &shaderc_include_result::source_name);
    TORCH_INTERNAL_ASSERT(found != files_.end(), name, " is not embedded");
    return &*found;
  }

  shaderc_include_result* GetInclude(const char* name, shaderc_include_type /*type*/,
                                     const char* /*from*/, size_t /*depth*/) override {
    return find(name);
  }

  void ReleaseInclude(shaderc_include_result* /*file*/) override {}

 private:
  std::vector<shaderc_include_result> files_;
};

// All that shaderc is given. Both the code and its key are made from this alone.
struct Job {
  const Source& source;
  shaderc_env_version target = shaderc_env_version_vulkan_1_2;
  std::vector<std::pair<std::string, std::string>> macros;

  [[nodiscard]] std::string key() const {
    const auto text_of = [](std::span<const SourceFile> files) {
      std::string text;
      for (const SourceFile& file : files) text += c10::str(file.name, '\0', file.text, '\0');
      return text;
    };
    // shaderc is linked into this library, like the embedded files.
    static const auto* const kBuiltIn =
        new std::string(digest(release_of_library(reinterpret_cast<const void*>(&compile_shader)) +
                               text_of(embedded_files())));
    const std::vector<SourceFile> files = source.files();
    std::string all =
        c10::str(*kBuiltIn, target, text_of(std::span(files).subspan(embedded_files().size())));
    for (const auto& [name, value] : macros) all += c10::str(name, '\0', value, '\0');
    return digest(all);
  }

  [[nodiscard]] std::string run() const {
    shaderc::CompileOptions options;
    options.SetTargetEnvironment(shaderc_target_env_vulkan, target);
    for (const auto& [name, value] : macros) options.AddMacroDefinition(name, value);
    auto includer = std::make_unique<Includer>(source);
    const shaderc_include_result main = *includer->find("glsl/kernel.glsl");
    options.SetIncluder(std::move(includer));
    // Never destroyed, because glslang keeps its built-in symbols only while a compiler exists.
    static const auto* const kCompiler = new shaderc::Compiler;
    const auto result = kCompiler->CompileGlslToSpv(
        main.content, main.content_length, shaderc_compute_shader, main.source_name, options);
    TORCH_CHECK(result.GetCompilationStatus() == shaderc_compilation_status_success,
                "could not compile ", source.name, ":\n", result.GetErrorMessage(), "\n",
                source.program);
    return {reinterpret_cast<const char*>(result.begin()),
            reinterpret_cast<const char*>(result.end())};
  }
};

void check_features(const Source& source, const Features& features) {
  TORCH_CHECK_NOT_IMPLEMENTED(
      !source.uses_float64 || features.float64, "the Vulkan device '", features.name,
      "' lacks the shaderFloat64 feature, so it cannot compute with float64; use float32");
}

}  // namespace

std::vector<uint32_t> compile_shader(const Source& source, const Features& features) {
  check_features(source, features);
  Job job{.source = source};
  const auto define = [&](const std::string& name, bool value) {
    job.macros.emplace_back(name, value ? "1" : "0");
  };
  const Features::FloatControls& half = features.controls16;
  define("NATIVE_FLOAT16", features.float16 && half.preserves_specials &&
                               half.preserves_denormals && half.rounds_to_even);
  define("CHOOSES_SUBGROUP", features.chooses_subgroup);
  define("HAS_INT64", features.int64);
  define("HAS_NARROW_STORAGE", features.narrow_storage);
  define("FUSES_MULTIPLY_ADD", features.fuses_multiply_add);
  define("CANCELS_TERMS", features.cancels_terms);
  define("PUSHES_ARGUMENTS", pushes_arguments(source.argument_bytes, features));
  for (const auto& [bits, controls] : {std::pair("16", half), std::pair("32", features.controls32),
                                       std::pair("64", features.controls64)}) {
    define(std::string("PRESERVES_SPECIALS_") + bits, controls.preserves_specials);
    define(std::string("PRESERVES_DENORMALS_") + bits, controls.preserves_denormals);
    define(std::string("ROUNDS_TO_EVEN_") + bits, controls.rounds_to_even);
  }

  const std::string image =
      DiskCache(DiskCache::default_directory()).get(job.key(), [&] { return job.run(); });
  std::vector<uint32_t> code(image.size() / sizeof(uint32_t));
  std::memcpy(code.data(), image.data(), code.size() * sizeof(uint32_t));
  resolve_matrix_types(code);
  return code;
}

}  // namespace tk::vulkan
