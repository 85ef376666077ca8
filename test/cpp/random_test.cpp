// Philox, and the kernels that draw from it. test/test_vulkan_random.py has the distributions.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>
#include <ATen/core/PhiloxRNGEngine.h>
#include <ATen/ops/empty.h>

#include "amd_backend.h"
#include "calls.h"

namespace tk::test {
namespace {

using Word = uint32_t;

// `count` words of a key's stream, from word `first` on.
std::vector<Word> stream_of(Backend& backend, std::array<Word, 2> key, int64_t first,
                            int64_t count) {
  Program program{.sizes = {count}};
  const auto apply = [&](const char* function, c10::SmallVector<int, 3> arguments) {
    return program.add(
        {.dtype = at::kInt, .arguments = std::move(arguments), .function = function});
  };
  const auto constant = [&](int number) {
    return program.add({.kind = Node::Kind::kConstant, .dtype = at::kInt, .constant = number});
  };
  const int index =
      program.add({.kind = Node::Kind::kPosition,
                   .dtype = at::kLong,
                   .operand = {.buffer = kNoMemory, .offset = first, .strides = {1}}});
  program.add_output(apply("random_word", {apply("", {index}), apply("random_high", {index}),
                                           constant(0), constant(1)}),
                     {.strides = {sizeof(Word)}});
  std::vector<Word> words(count);
  const std::array<const void*, 1> buffers{words.data()};
  Plan(program, backend).run(buffers, Constants{Words{key[0]}, Words{key[1]}});
  return words;
}

TEST(Philox, GivesItsPublishedAnswerForZeros) {
  HostBackend backend;
  EXPECT_EQ(stream_of(backend, {0, 0}, 0, 4),
            (std::vector<Word>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

// The other published answers have counters that no element has. PyTorch's engine stands in.
TEST(Philox, AgreesWithPyTorchsEngineAcrossTwoToThe32) {
  HostBackend backend;
  constexpr int64_t kCount = 40000;
  for (const int64_t before : {20000, 20001}) {  // runs that are aligned, and runs that are not
    const int64_t first = (int64_t{1} << 32) - before;
    const std::vector<Word> words = stream_of(backend, {0xa4093822, 0x299f31d0}, first, kCount);
    for (int64_t index = first; index < first + kCount; ++index) {
      const uint64_t block = (index >> 32 << 32) | (static_cast<Word>(index) / 4);
      at::Philox4_32 engine(0x299f31d0a4093822, /*subsequence=*/0, block);
      for (int skipped = 0; skipped < index % 4; ++skipped) engine();
      ASSERT_EQ(words[index - first], engine()) << index;
    }
  }
}

at::Tensor drawn(Backend& backend, const char* name, const at::Tensor& self) {
  at::manual_seed(1);
  return run_on(backend, overload_named(name), {self});
}

TEST(Draws, FollowTheSeedHoweverTheProgramIsCut) {
  Limits limits = cuda::limits_for(1);
  HostBackend whole(limits);
  limits.max_work = 3'000'000;
  HostBackend cut(limits);
  for (const auto& [name, dtype] : {std::pair{"normal_", at::kHalf}, {"random_", at::kLong}}) {
    const at::Tensor first = drawn(whole, name, random({40003}, dtype));
    EXPECT_TRUE(matches(drawn(cut, name, random({40003}, dtype)), first, /*ulps=*/0));
    EXPECT_FALSE(run_on(whole, overload_named(name), {first.clone()}).equal(first));
  }
}

TEST(Amd, SharesAPhiloxBlockWithinARun) {
  AmdBackend backend("navi21");
  const at::Tensor x = at::empty({1 << 20});
  const auto instructions = [&](const char* name, const at::Tensor& self) {
    drawn(backend, name, self);
    return backend.compiled.back().statistics.at("Instructions");
  };
  for (const char* name : {"uniform_", "normal_"}) {
    const uint64_t aligned = instructions(name, x);
    const uint64_t skewed = instructions(name, x.slice(0, 1));
    EXPECT_LT(aligned * 3 / 2, skewed) << name;
  }
  // Its index needs 64 bits. Nothing touches its memory.
  drawn(backend, "bernoulli_.float", at::empty({(int64_t{1} << 31) + 5}, at::kBool));
  EXPECT_TRUE(backend.has_no_spills());
}

}  // namespace
}  // namespace tk::test
