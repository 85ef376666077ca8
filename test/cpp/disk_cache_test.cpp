#include "engine/disk_cache.h"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "calls.h"
#include "cuda/compiler.h"

namespace tk {
namespace {

namespace fs = std::filesystem;

class KernelCache : public testing::Test {
 protected:
  void SetUp() override { setenv("TK_CACHE_DIR", directory_.c_str(), 1); }
  void TearDown() override { fs::remove_all(directory_); }

  static std::string image(int architecture = 90, std::string_view function = "abs",
                           const Limits& limits = {}) {
    return cuda::cached_image(test::source_of(test::applying(function), limits), architecture);
  }

  [[nodiscard]] int64_t files() const {
    return std::distance(fs::directory_iterator(directory_), {});
  }

  [[nodiscard]] fs::path entry() const { return fs::directory_iterator(directory_)->path(); }

  fs::path directory_ = fs::path(testing::TempDir()) / ("tk-cache-" + std::to_string(getpid()));
};

TEST_F(KernelCache, IsRead) {
  image();
  DiskCache(directory_).write(entry().stem(), "planted");
  EXPECT_EQ(image(), "planted");
}

TEST_F(KernelCache, DamageCostsARecompile) {
  const std::string good = image();
  const auto size = fs::file_size(entry());
  for (const uintmax_t kept : {size - 1, size / 2, uintmax_t{41}, uintmax_t{0}}) {
    fs::resize_file(entry(), kept);
    EXPECT_EQ(image(), good);
    EXPECT_EQ(fs::file_size(entry()), size);
  }
  std::fstream(entry()).seekp(static_cast<std::streamoff>(size / 2)) << "corrupt";
  EXPECT_EQ(image(), good);
}

// Permissions do not bind root, so a file stands where the directory should be.
TEST_F(KernelCache, NeedNotBeWritable) {
  const std::string good = image();
  fs::remove_all(directory_);
  std::ofstream(directory_) << "in the way";
  EXPECT_EQ(image(), good);
}

TEST_F(KernelCache, ReadersNeverSeeHalfAWrite) {
  const DiskCache cache(directory_);
  const auto contents = [](char letter) { return std::string(100000, letter); };
  cache.write("key", contents('a'));
  std::vector<std::jthread> threads;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    threads.emplace_back([&, letter] {
      for (int round = 0; round < 20; ++round) {
        cache.write("key", contents(letter));
        const std::string read = cache.read("key").value_or("missing");
        EXPECT_EQ(read, contents(read.front()));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(files(), 1);
}

TEST_F(KernelCache, HasAFileForEachSourceAndTarget) {
  image();
  image();
  image(80);
  image(90, "neg");
  image(90, "abs", {.subgroup = 32});
  EXPECT_EQ(files(), 4);
}

TEST_F(KernelCache, RemovesItsOwnLeastRecentlyUsedFiles) {
  const std::string kernel(1000, 'k');
  const DiskCache cache(directory_, 3500);
  const fs::path stranger = directory_ / digest("another program's");
  for (const char* key : {"a", "b", "c"}) cache.write(key, kernel);
  std::ofstream(stranger) << kernel << kernel;
  for (const fs::path& file : fs::directory_iterator(directory_))
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));

  EXPECT_EQ(cache.read("a"), kernel);
  EXPECT_EQ(cache.read("c"), kernel);
  cache.write("d", kernel);
  EXPECT_EQ(cache.read("b"), std::nullopt);
  for (const char* key : {"a", "c", "d"}) EXPECT_EQ(cache.read(key), kernel);
  EXPECT_TRUE(fs::exists(stranger));
}

TEST_F(KernelCache, MayBeTrimmedWhileOthersUseIt) {
  const DiskCache cache(directory_, 3500);
  std::vector<std::jthread> threads;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    threads.emplace_back([&, letter] {
      const std::string kernel(1000, letter);
      for (int round = 0; round < 50; ++round) {
        cache.write(c10::str(letter, round), kernel);
        EXPECT_EQ(cache.read(c10::str(letter, round)).value_or(kernel), kernel);
      }
    });
  }
  threads.clear();
  EXPECT_LE(files(), 3);
}

}  // namespace
}  // namespace tk
