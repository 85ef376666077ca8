// lavapipe gives right answers with no barriers at all, so the classes that place them are tested
// alone.

#include <gtest/gtest.h>

#include <random>

#include "vulkan/free_list.h"
#include "vulkan/hazards.h"

namespace tk::vulkan {
namespace {

Use reading(uint64_t address, uint64_t bytes = 16) { return {.address = address, .bytes = bytes}; }
Use writing(uint64_t address, uint64_t bytes = 16) {
  return {.address = address, .bytes = bytes, .writes = true};
}

bool conflict(const Use& first, const Use& second) {
  Hazards hazards;
  EXPECT_FALSE(hazards.needs_barrier(std::array{first}));
  return hazards.needs_barrier(std::array{second});
}

TEST(Hazards, OnlyOverlapsWithAWriteNeedABarrier) {
  EXPECT_TRUE(conflict(writing(0), reading(15)));
  EXPECT_TRUE(conflict(reading(15), writing(0)));
  EXPECT_TRUE(conflict(writing(4, 4), writing(0)));
  EXPECT_FALSE(conflict(reading(0), reading(0)));
  EXPECT_FALSE(conflict(writing(0), writing(16)));
  EXPECT_FALSE(conflict(writing(16), reading(0)));
}

TEST(Hazards, ABarrierSettlesAllThatCameBeforeIt) {
  Hazards hazards;
  EXPECT_FALSE(hazards.needs_barrier(std::array{reading(0), writing(0)}));
  EXPECT_FALSE(hazards.needs_barrier(std::array{writing(100)}));
  EXPECT_TRUE(hazards.needs_barrier(std::array{reading(0), writing(200)}));
  EXPECT_FALSE(hazards.needs_barrier(std::array{reading(100)}));
  EXPECT_TRUE(hazards.needs_barrier(std::array{reading(200)}));
}

TEST(Hazards, CoverMemoryThatIsReused) {
  FreeList memory;
  memory.add_block(4096, 1024);
  Hazards hazards;
  const uint64_t first = memory.take(512).value();
  EXPECT_FALSE(hazards.needs_barrier(std::array{reading(first, 512)}));
  memory.give_back(first, 512);
  EXPECT_TRUE(hazards.needs_barrier(std::array{writing(memory.take(256).value(), 256)}));
}

TEST(Hazards, NeverLetAConflictThrough) {
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): a test should repeat
  Hazards hazards;
  std::vector<Use> unordered;
  for (int command = 0; command < 10000; ++command) {
    const Use use{
        .address = random() % 1000000, .bytes = 1 + (random() % 100), .writes = random() % 2 == 0};
    if (hazards.needs_barrier(std::array{use})) unordered.clear();
    for (const Use& earlier : unordered) ASSERT_FALSE(use.conflicts_with(earlier));
    unordered.push_back(use);
  }
}

TEST(FreeList, TakesTheBestFitAndJoinsNeighbours) {
  FreeList memory;
  memory.add_block(1000, 100);
  memory.add_block(5000, 30);
  EXPECT_EQ(memory.take(30), 5000);
  const std::array taken{memory.take(40).value(), memory.take(40).value(), memory.take(20).value()};
  EXPECT_EQ(memory.take(1), std::nullopt);
  memory.give_back(taken[0], 40);
  memory.give_back(taken[2], 20);
  EXPECT_FALSE(memory.remove_block(1000, 100));
  memory.give_back(taken[1], 40);
  EXPECT_TRUE(memory.remove_block(1000, 100));
  EXPECT_EQ(memory.take(1), std::nullopt);
}

TEST(FreeList, KeepsAdjacentBlocksApart) {
  FreeList memory;
  memory.add_block(0, 100);
  memory.add_block(100, 100);
  for (int round = 0; round < 2; ++round) {
    const std::array taken{memory.take(100).value(), memory.take(100).value()};
    memory.give_back(taken.at(round), 100);
    memory.give_back(taken.at(1 - round), 100);
    EXPECT_EQ(memory.take(101), std::nullopt);
  }
}

}  // namespace
}  // namespace tk::vulkan
