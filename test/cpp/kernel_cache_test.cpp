// The kernels that a back end keeps in memory.

#include <thread>

#include "calls.h"
#include "engine/families/families.h"

namespace tk::test {
namespace {

struct NamedKernel final : Kernel {
  NamedKernel(std::string name, std::shared_ptr<int> token)
      : name(std::move(name)), token(std::move(token)) {}

  std::string name;
  std::shared_ptr<int> token;
};

// Its kernels know their names, and count themselves.
class SmallBackend final : public Backend {
 public:
  static constexpr int kCapacity = 3;

  SmallBackend() : Backend({}, kCapacity) {}

  c10::Allocator& allocator() override { return *c10::GetAllocator(c10::kCPU); }
  [[nodiscard]] int64_t alive() const { return token_.use_count() - 1; }

  /// The name of the kernel that a plan launches.
  static std::string run(const Plan& plan) {
    plan.run(std::array<const void*, 1>{}, {});
    return launched();
  }

 private:
  static std::string& launched() {
    thread_local std::string name;
    return name;
  }

  std::unique_ptr<Kernel> compile(const Source& source) override {
    return std::make_unique<NamedKernel>(source.name, token_);
  }

  void launch(Kernel& kernel, const Launch& /*launch*/,
              std::span<const uint32_t> /*arguments*/) override {
    launched() = static_cast<NamedKernel&>(kernel).name;
  }

  std::shared_ptr<int> token_ = std::make_shared<int>();
};

class KernelsInMemory : public testing::Test {
 protected:
  Plan plan(std::string_view function) { return {applying(function), backend}; }

  const std::vector<std::string> functions{"abs", "neg", "exp", "log", "sqrt", "sgn"};
  SmallBackend backend;
};

TEST_F(KernelsInMemory, AreNotKeptByPlansWhichStillRun) {
  std::vector<Plan> plans;
  plans.reserve(functions.size());
  for (const std::string& function : functions) plans.push_back(plan(function));
  for (size_t index = 0; index < plans.size(); ++index) {
    EXPECT_EQ(SmallBackend::run(plans[index]), "tk_map_" + functions[index]);
    EXPECT_EQ(backend.alive(), SmallBackend::kCapacity);
  }
}

TEST_F(KernelsInMemory, StayWhileTheyAreLaunched) {
  const Plan hot = plan("round");
  for (const std::string& function : functions) {
    plan(function);
    SmallBackend::run(hot);
  }
  EXPECT_EQ(backend.kernel_count(), functions.size() + 1);
}

TEST_F(KernelsInMemory, LeaveNoSourceOnceDroppedAndUnplanned) {
  const Program program = applying("round");
  const std::weak_ptr<CachedKernel> first =
      make_launch(program, schedule_map(program, {}), backend).kernel;
  EXPECT_FALSE(first.expired());
  for (const std::string& function : functions) plan(function);
  EXPECT_TRUE(first.expired());
}

TEST_F(KernelsInMemory, MayBeDroppedWhileOtherThreadsLaunch) {
  std::vector<std::jthread> threads;
  threads.reserve(functions.size());
  for (const std::string& function : functions) {
    threads.emplace_back([&] {
      const Plan own = plan(function);
      for (int round = 0; round < 300; ++round) {
        ASSERT_EQ(SmallBackend::run(own), "tk_map_" + function);
        plan(functions[round % functions.size()]);
      }
    });
  }
  threads.clear();
  EXPECT_LE(backend.alive(), SmallBackend::kCapacity);
}

TEST_F(KernelsInMemory, AreToldApartByAllThatTheGeneratorReads) {
  const Program program = applying("abs");
  const Recipe recipe(program, schedule_map(program, {}).variant, "", 64);
  Recipe shuffling = recipe;
  shuffling.variant.subgroup = 32;
  Recipe longer = recipe;
  longer.argument_bytes = 128;
  const auto kernel = backend.kernel(recipe);
  EXPECT_EQ(backend.kernel(recipe), kernel);
  EXPECT_NE(backend.kernel(shuffling), kernel);
  EXPECT_NE(backend.kernel(longer), kernel);
}

TEST(KernelCapacity, ComesFromTheEnvironment) {
  for (const char* bad : {"0", "-1", "many", "12k"}) {
    setenv("TK_CACHE_KERNELS", bad, 1);
    EXPECT_THROW(Backend::default_capacity(), c10::ValueError) << bad;
  }
  setenv("TK_CACHE_KERNELS", "5000", 1);
  EXPECT_EQ(Backend::default_capacity(), 5000);
  unsetenv("TK_CACHE_KERNELS");
  EXPECT_EQ(Backend::default_capacity(), 1024);
}

}  // namespace
}  // namespace tk::test
