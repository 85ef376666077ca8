#include "cuda/disk_cache.h"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "cuda/compiler.h"

namespace tk::cuda {
namespace {

namespace fs = std::filesystem;

class KernelCache : public testing::Test {
 protected:
  void SetUp() override { setenv("TK_CACHE_DIR", directory_.c_str(), 1); }
  void TearDown() override { fs::remove_all(directory_); }

  static std::string image() {
    Program program{.sizes = {1}};
    program.add_output(program.add_input(ScalarType::Float, {.strides = {4}}), {.strides = {4}});
    return cached_image(generate_source(program, schedule_map(program, {}).variant, 0), 90);
  }

  [[nodiscard]] fs::path entry() const { return fs::directory_iterator(directory_)->path(); }

  fs::path directory_ = fs::path(testing::TempDir()) / ("tk-cache-" + std::to_string(getpid()));
};

TEST_F(KernelCache, IsRead) {
  image();
  DiskCache(directory_).write(entry().filename(), "planted");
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
  EXPECT_EQ(std::distance(fs::directory_iterator(directory_), {}), 1);
}

}  // namespace
}  // namespace tk::cuda
