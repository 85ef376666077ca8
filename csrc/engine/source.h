#pragma once

#include <span>
#include <string>

#include "engine/program_text.h"
#include "engine/schedule.h"

namespace tk {

struct SourceFile {
  const char* name;
  const char* text;
};

/// The files of kernels/, cuda/ and glsl/, embedded by the build.
std::span<const SourceFile> embedded_files();

/// All that generate_source() can see: a variant, and a program without what is given at launch. So
/// it is a complete key to a kernel, and much quicker to make than the source.
struct Recipe {
  Recipe(const Program& program, Variant variant, std::string argument_fields,
         size_t argument_bytes);

  bool operator==(const Recipe&) const = default;

  /// It may leave fields out, since equality decides.
  struct Hash {
    size_t operator()(const Recipe& recipe) const;
  };

  std::vector<Node> nodes;
  Variant variant;
  std::string argument_fields;
  size_t argument_bytes;
};

/// The few lines that turn the embedded files into one kernel. They are valid CUDA and valid GLSL.
struct Source {
  std::string constants;  ///< Included as generated/constants.h.
  std::string program;    ///< Included as generated/program.h.
  std::string name;       ///< For profilers, such as tk_map_add.
  int threads = 0;
  size_t argument_bytes = 0;
  bool uses_float64 = false;
  bool uses_complex = false;

  bool operator==(const Source&) const = default;

  /// The embedded files and the two generated ones, which live as long as this object.
  [[nodiscard]] std::vector<SourceFile> files() const;
};

Source generate_source(const Recipe& recipe);

}  // namespace tk
