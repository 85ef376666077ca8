// Loads, stores, checks and scans that start afresh, by way of the operators that index.

#include <ATen/ops/arange.h>

#include "amd_backend.h"
#include "calls.h"
#include "idle_backend.h"

namespace tk::test {
namespace {

at::Tensor picks(c10::IntArrayRef sizes, int64_t below) {
  return random(sizes, at::kLong).remainder_(below);
}

// They add up exactly in any order.
at::Tensor counts(c10::IntArrayRef sizes, ScalarType dtype) {
  return random(sizes, dtype).round_();
}

struct Case {
  const char* name;
  const char* overload;
  c10::Stack (*arguments)();
};

// clang-format off
const std::array kCases{
  Case{"rows", "index_select", [] -> c10::Stack { return {random({7, 40}, at::kHalf), 0, picks({1001}, 7)}; }},
  Case{"bytes", "take", [] -> c10::Stack { return {random({9, 11}, at::kByte).t(), picks({9001}, 99).sub_(50)}; }},
  Case{"last_wins", "index_copy", [] -> c10::Stack { return {random({7, 3}, at::kFloat), 0, picks({301}, 7), random({301, 3}, at::kFloat)}; }},
  Case{"sums", "index_add", [] -> c10::Stack { return {counts({40, 5}, at::kFloat), 0, picks({2101}, 40), counts({2101, 5}, at::kFloat)}; }},
  Case{"means", "scatter_reduce.two", [] -> c10::Stack { return {counts({3, 4}, at::kDouble), 1, picks({3, 131}, 4), counts({3, 131}, at::kDouble), "mean"}; }},
};
// clang-format on

class Indexing : public testing::TestWithParam<Case> {};

TEST_P(Indexing, AgreesWithAtenAndCompilesWithoutSpills) {
  const Case& c = GetParam();
  // Offsets are 32 bits wide. A far smaller limit shows the same cuts that tensors past 2 GiB get.
  Limits limits = cuda::limits_for(1);
  limits.max_offset = 16384;
  HostBackend backend(limits);
  EXPECT_TRUE(agrees(backend, c.overload, c.arguments()));
  EXPECT_NO_THROW(backend.raise_any_fault());
  for (const Source& source : backend.sources) EXPECT_TRUE(compiles_without_spills(source, 90));
}

TEST_P(Indexing, CompilesForAmdWithoutSpills) {
  AmdBackend backend("navi21");
  run_on(backend, overload_named(GetParam().overload), GetParam().arguments());
  EXPECT_TRUE(backend.has_no_spills());
}

INSTANTIATE_TEST_SUITE_P(Host, Indexing, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

TEST(BadIndex, StaysInsideItsTensorAndRaisesOnce) {
  HostBackend backend;
  const at::Tensor table = counts({4}, at::kFloat);
  const at::Tensor want = table.clone();
  const at::Tensor index = at::arange(4, 8, at::kLong);
  run_on(backend, overload_named("take"), {table, index});
  EXPECT_THROW(backend.raise_any_fault(), c10::IndexError);
  run_on(backend, overload_named("index_add_"), {table, 0, index, want});
  EXPECT_THROW(backend.raise_any_fault(), c10::IndexError);
  EXPECT_NO_THROW(backend.raise_any_fault());
  EXPECT_TRUE(matches(table, want, 0));
}

TEST(Launches, AreFewAndSortOnlyWhereItMatters) {
  const auto launches = [](const std::string& name, c10::Stack arguments) {
    IdleBackend backend(132);
    run_on(backend, overload_named(name), std::move(arguments));
    return backend.work.size();
  };
  const at::Tensor table = random({50, 768}, at::kFloat);
  const at::Tensor index = picks({2048}, 50);
  const at::Tensor rows = random({768}, at::kFloat).expand({2048, 768});
  EXPECT_EQ(launches("index_select", {table, 0, index}), 1);
  EXPECT_EQ(launches("index_copy_", {table, 0, index, rows}), 1);
  EXPECT_EQ(launches("scatter_add_", {table, 1, picks({50, 1}, 50), table.clone()}), 1);
  EXPECT_EQ(launches("scatter_add_", {table, 0, index.unsqueeze(1).expand_as(rows), rows.clone()}),
            4);
}

}  // namespace
}  // namespace tk::test
