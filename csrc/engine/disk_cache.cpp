// A file holds a line with the digest of its key and image, then the image. Its modification time
// is that of its last use.

#include "engine/disk_cache.h"

#include <c10/util/env.h>
#include <c10/util/hash.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <sstream>

namespace tk {
namespace {

namespace fs = std::filesystem;

// The directory may hold other things, so our files say whose they are.
constexpr const char* kExtension = ".tkops-kernel";

// Listing the directory takes longer than a compile, so it is done about this many times while a
// cache's worth of files is written. The cache may overshoot by as small a part.
constexpr uintmax_t kTrimsPerFill = 64;

}  // namespace

std::string digest(const std::string& text) { return c10::sha1(text).str(); }

std::string release_of_library(const void* code) {
  Dl_info library{.dli_fname = ""};
  dladdr(code, &library);
  std::error_code ignored;
  return std::to_string(fs::file_size(library.dli_fname, ignored));
}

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
  const fs::path path = directory_ / (key + kExtension);
  std::ifstream file(path, std::ios::binary);
  std::string checksum;
  std::ostringstream contents;
  if (!std::getline(file, checksum) || !(contents << file.rdbuf())) return std::nullopt;
  std::string image = std::move(contents).str();
  if (checksum != digest(key + image)) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // the form that does not need to own the file
  return image;
}

void DiskCache::write(const std::string& key, const std::string& image) const {
  if (directory_.empty()) return;
  std::error_code ignored;
  fs::create_directories(directory_, ignored);
  // Renamed into place, so that a reader never sees half of it.
  std::random_device chance;
  const fs::path draft = directory_ / (key + "." + std::to_string(chance()) + kExtension);
  std::ofstream(draft, std::ios::binary) << digest(key + image) << '\n' << image;
  fs::rename(draft, directory_ / (key + kExtension), ignored);
  fs::remove(draft, ignored);
  // By chance and not by a count, which short processes would never reach.
  if (chance() % ((bytes_ / kTrimsPerFill) + 1) < image.size()) trim();
}

// Takes no lock. A reader keeps the file that it has opened, and to any other a removal is a miss.
void DiskCache::trim() const {
  struct File {
    fs::file_time_type used;
    uintmax_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator entry(directory_, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() != kExtension) continue;
    std::error_code gone;
    File file{
        .used = entry->last_write_time(gone), .bytes = entry->file_size(gone), .path = *entry};
    if (!gone) files.push_back(std::move(file));
  }
  std::ranges::sort(files, std::greater(), &File::used);
  uintmax_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (total > bytes_) fs::remove(file.path, error);
  }
}

}  // namespace tk
