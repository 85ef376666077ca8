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

  /// A small kernel takes 5 KB, so this is many models' worth.
  static constexpr uintmax_t kDefaultBytes = uintmax_t{256} << 20;

  /// Past about `bytes`, the files that have gone longest without use are removed.
  explicit DiskCache(std::filesystem::path directory, uintmax_t bytes = kDefaultBytes)
      : directory_(std::move(directory)), bytes_(bytes) {}

  [[nodiscard]] std::optional<std::string> read(const std::string& key) const;
  void write(const std::string& key, const std::string& image) const;

 private:
  void trim() const;

  std::filesystem::path directory_;
  uintmax_t bytes_;
};

}  // namespace tk::cuda
