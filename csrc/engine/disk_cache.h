#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace tk {

/// A hash of `text`, in hexadecimal.
std::string digest(const std::string& text);

/// The size of the shared library that holds `code`, which tells one release of it from another.
std::string release_of_library(const void* code);

/// Compiled kernels, a file each. Whatever goes wrong with it reads as a miss.
class DiskCache {
 public:
  /// TK_CACHE_DIR, or tkops under the user's cache directory. Empty if there is none.
  static std::filesystem::path default_directory();

  /// A small kernel takes 5 KB for CUDA and 50 KB as SPIR-V, so this is many models' worth.
  static constexpr uintmax_t kDefaultBytes = uintmax_t{256} << 20;

  /// Past about `bytes`, the files that have gone longest without use are removed.
  explicit DiskCache(std::filesystem::path directory, uintmax_t bytes = kDefaultBytes)
      : directory_(std::move(directory)), bytes_(bytes) {}

  [[nodiscard]] std::optional<std::string> read(const std::string& key) const;
  void write(const std::string& key, const std::string& image) const;

  /// What it has under `key`, or else `make()`, which it then keeps.
  template <typename Make>
  [[nodiscard]] std::string get(const std::string& key, const Make& make) const {
    if (auto image = read(key)) return *std::move(image);
    std::string image = make();
    write(key, image);
    return image;
  }

 private:
  void trim() const;

  std::filesystem::path directory_;
  uintmax_t bytes_;
};

}  // namespace tk
