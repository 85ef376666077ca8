#pragma once

#include <span>
#include <string>

#include "engine/schedule.h"

namespace tk {

struct SourceFile {
  const char* name;
  const char* text;
};

/// The files of kernels/, cuda/ and glsl/, embedded by the build.
std::span<const SourceFile> embedded_files();

/// The few lines that turn the embedded files into one kernel. They are valid CUDA and valid GLSL.
struct Source {
  std::string constants;  ///< Included as generated/constants.h.
  std::string program;    ///< Included as generated/program.h.
  std::string name;       ///< For profilers, such as tk_map_add.
  int threads = 0;
  size_t argument_bytes = 0;
  bool uses_int64 = false;
  bool uses_float64 = false;
  bool uses_complex = false;

  /// The embedded files and the two generated ones, which live as long as this object.
  [[nodiscard]] std::vector<SourceFile> files() const;
};

/// Whether kernels can compute with this dtype. They can copy and fill any.
bool is_computable(ScalarType dtype);

Source generate_source(const Program& program, const Variant& variant, size_t argument_bytes);

/// Equal keys mean equal sources, and a key is much quicker to make.
std::string source_key(const Program& program, const Variant& variant);

}  // namespace tk
