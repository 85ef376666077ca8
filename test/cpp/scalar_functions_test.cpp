// Every operator's scalar functions in the CUDA sources, complex ones included, run on the host.
// The longer ones in GLSL are compiled for AMD.

#include "amd_backend.h"
#include "calls.h"
#include "ops/call.h"

namespace tk::test {
namespace {

// The first overload of each operator, if it takes nothing but tensors and defaults.
std::vector<const Overload*> tensor_overloads() {
  std::vector<const Overload*> found;
  for (const Overload& overload : overloads()) {
    const bool first = found.empty() || found.back()->op != overload.op;
    if (first && overload.written < 0 && overload.op->traits <= Operator::kTakesNumbers &&
        overload.op->has(Operator::kNamed) && !overload.op->has(Operator::kMixes)) {
      found.push_back(&overload);
    }
  }
  return found;
}

c10::Stack sample(const Overload& overload, ScalarType dtype) {
  c10::Stack arguments;
  for (const c10::Argument& argument : overload.twin.schema().arguments()) {
    if (argument.type()->annotation_str().find("Tensor") == std::string::npos) break;
    const bool is_mask = argument.name() == "condition" || argument.name() == "mask";
    arguments.emplace_back(
        random(argument.name() == "value" ? c10::IntArrayRef() : c10::IntArrayRef({200}),
               is_mask ? at::kBool : dtype));
  }
  return arguments;
}

bool aten_takes(const Overload& overload, const c10::Stack& arguments) {
  try {
    c10::Stack stack = with_defaults(overload, arguments);
    overload.call_twin(stack);
    return true;
  } catch (const c10::Error&) {
    return false;
  }
}

class ScalarFunctions : public testing::TestWithParam<const Overload*> {};

TEST_P(ScalarFunctions, AgreeWithAten) {
  HostBackend backend;
  const Overload& overload = *GetParam();
  for (const ScalarType dtype : {at::kLong, at::kFloat, at::kComplexDouble}) {
    SCOPED_TRACE(dtype);
    const c10::Stack arguments = sample(overload, dtype);
    if (aten_takes(overload, arguments)) {
      EXPECT_TRUE(agrees(backend, overload.full_name(), arguments,
                         /*ulps=*/c10::isComplexType(dtype) ? 16 : 4));
    } else {
      EXPECT_THROW(run_on(backend, overload, arguments), c10::Error);
    }
  }
  for (const Source& source : backend.sources)
    EXPECT_NO_THROW(std::ignore = compiles_without_spills(source, 90));
}

INSTANTIATE_TEST_SUITE_P(Host, ScalarFunctions, testing::ValuesIn(tensor_overloads()),
                         [](const auto& info) { return info.param->name; });

TEST(Amd, CompilesTheMathLibraryWithoutSpills) {
  for (AmdBackend& backend : amd_backends()) {
    for (const ScalarType dtype : {at::kHalf, at::kFloat, at::kDouble}) {
      const at::Tensor x = random({9001}, dtype);
      for (const char* name : {"sqrt", "rsqrt", "exp", "log"})
        run_on(backend, overload_named(name), {x});
      for (const char* name : {"div.Tensor", "floor_divide", "pow.Tensor_Tensor"})
        run_on(backend, overload_named(name), {x, x});
    }
    EXPECT_TRUE(backend.has_no_spills());
  }
}

// RADV's float controls are independent only for 32 bits.
TEST(Amd, ConvertsFloat16InHardware) {
  AmdBackend backend("navi21");
  const at::Tensor x = random({9001}, at::kHalf);
  run_on(backend, overload_named("mul.Tensor"), {x, x});
  const at::Tensor y = x.to(at::kBFloat16);
  run_on(backend, overload_named("mul.Tensor"), {y, y});
  const auto instructions = [&](size_t kernel) {
    return backend.compiled.at(kernel).statistics.at("Instructions");
  };
  EXPECT_LT(instructions(0), instructions(1));
}

TEST(ComplexNumbers, KeepPyTorchsSpecialValues) {
  HostBackend backend;
  using Complex = c10::complex<float>;
  const auto tensor = [](Complex value) { return random({1}, at::kComplexFloat).fill_(value); };
  EXPECT_TRUE(agrees(backend, "pow.Tensor_Scalar", {tensor(0), 0}));
  EXPECT_TRUE(agrees(backend, "pow.Tensor_Tensor", {tensor(0), random({1}, at::kFloat).zero_()}));
  EXPECT_TRUE(agrees(backend, "add.Tensor", {tensor({1, 2}), tensor(INFINITY)}));
  EXPECT_TRUE(agrees(backend, "mul.Tensor", {tensor({1, 2}).conj(), tensor({1, 2})}));
  EXPECT_TRUE(
      agrees(backend, "mean.dim", {random({0}, at::kComplexFloat), std::vector<int64_t>{0}}));
  EXPECT_TRUE(agrees(backend, "mean.dim",
                     {random({5, 300}, at::kComplexFloat), std::vector<int64_t>{1}}, /*ulps=*/2));
}

}  // namespace
}  // namespace tk::test
