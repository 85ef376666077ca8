#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tk::cuda {

/// A hash of `text`, in hexadecimal.
std::string digest(const std::string& text);

/// Compiled kernels, a file each. Whatever goes wrong with it reads as a miss.
class DiskCache {
 public:
  /// TK_CACHE_DIR, or tkops under the user's cache directory. Empty if there is none.
  static std::filesystem::path default_directory();

  explicit DiskCache(std::filesystem::path directory) : directory_(std::move(directory)) {}

  [[nodiscard]] std::optional<std::string> read(const std::string& key) const;
  void write(const std::string& key, const std::string& image) const;

 private:
  std::filesystem::path directory_;
};

}  // namespace tk::cuda
