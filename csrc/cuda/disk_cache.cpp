// A file holds a line with the digest of its key and image, then the image.

#include "cuda/disk_cache.h"

#include <c10/util/env.h>
#include <c10/util/hash.h>

#include <fstream>
#include <random>
#include <sstream>

namespace tk::cuda {

namespace fs = std::filesystem;

std::string digest(const std::string& text) { return c10::sha1(text).str(); }

fs::path DiskCache::default_directory() {
  const auto variable = [](const char* name) {
    return fs::path(c10::utils::get_env(name).value_or(""));
  };
  if (fs::path chosen = variable("TK_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path caches = variable("XDG_CACHE_HOME"); !caches.empty()) return caches / "tkops";
  const fs::path home = variable("HOME");
  return home.empty() ? home : home / ".cache" / "tkops";
}

std::optional<std::string> DiskCache::read(const std::string& key) const {
  if (directory_.empty()) return std::nullopt;
  std::ifstream file(directory_ / key, std::ios::binary);
  std::string checksum;
  std::ostringstream contents;
  if (!std::getline(file, checksum) || !(contents << file.rdbuf())) return std::nullopt;
  std::string image = std::move(contents).str();
  if (checksum != digest(key + image)) return std::nullopt;
  return image;
}

void DiskCache::write(const std::string& key, const std::string& image) const {
  if (directory_.empty()) return;
  std::error_code ignored;
  fs::create_directories(directory_, ignored);
  // Renamed into place, so that a reader never sees half of it.
  const fs::path draft = directory_ / (key + "." + std::to_string(std::random_device()()));
  std::ofstream(draft, std::ios::binary) << digest(key + image) << '\n' << image;
  fs::rename(draft, directory_ / key, ignored);
  fs::remove(draft, ignored);
}

}  // namespace tk::cuda
