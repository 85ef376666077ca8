// Every operator's scalar functions in the CUDA sources, complex ones included, run on the host.
// The longer ones in GLSL are compiled for AMD.

#include "amd_backend.h"
#include "calls.h"
#include "fuse/recording.h"
#include "ops/call.h"

namespace tk::test {
namespace {

constexpr int64_t kElements = 200;

// Defaults stay. Other numbers are a half, and other flags false.
std::optional<c10::Stack> sample(const Overload& overload, ScalarType dtype,
                                 const std::function<at::Tensor(size_t)>& operand) {
  c10::Stack arguments;
  for (const c10::Argument& argument : overload.twin.schema().arguments()) {
    const std::string type = argument.type()->annotation_str();
    if (argument.name() == "condition" || argument.name() == "mask") {
      arguments.emplace_back(random({kElements}, at::kBool));
    } else if (argument.name() == "buffer") {
      arguments.emplace_back(arguments.back().toTensor().abs().neg().exp());
    } else if (type == "Tensor" || type == "Optional[Tensor]") {
      arguments.emplace_back(argument.name() == "value" ? random({}, dtype)
                                                        : operand(arguments.size()));
    } else if (const auto& given = argument.default_value()) {
      arguments.push_back(*given);
    } else if (type == "number" || type == "bool") {
      arguments.push_back(type == "bool" ? c10::IValue(false) : c10::IValue(0.5));
    } else {
      return std::nullopt;
    }
  }
  return arguments;
}

// The first overload of each elementwise operator that accelerate() takes over, or does not.
std::vector<const Overload*> elementwise_overloads(bool accelerated) {
  std::vector<const Overload*> found;
  for (const Overload& overload : overloads()) {
    const Operator& op = *overload.op;
    const bool first = found.empty() || found.back()->op != &op;
    if (first && overload.written < 0 && op.traits <= Operator::kTakesNumbers &&
        !op.has(Operator::kMixes) && op.has(Operator::kAccelerated) == accelerated &&
        std::holds_alternative<Value (*)(Formula&)>(op.meaning)) {
      found.push_back(&overload);
    }
  }
  return found;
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
    const c10::Stack arguments =
        sample(overload, dtype, [&](size_t) { return random({kElements}, dtype); }).value();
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

INSTANTIATE_TEST_SUITE_P(Host, ScalarFunctions, testing::ValuesIn(elementwise_overloads(true)),
                         [](const auto& info) { return info.param->name; });

class FusedScalarFunctions : public testing::TestWithParam<ScalarType> {};

// The other operators read the same few inputs and are fused, since a kernel each would take
// minutes.
TEST_P(FusedScalarFunctions, AgreeWithAten) {
  static HostBackend backend;
  const ScalarType dtype = GetParam();
  const auto recording = Recording::make([](c10::Device) -> Backend* { return &backend; });
  const std::array inputs{random({kElements}, dtype), random({kElements}, dtype)};
  if (dtype == at::kLong) inputs.front().clamp_max_(80);  // ATen's sinh overflows too soon
  std::vector<std::tuple<std::string, at::Tensor, at::Tensor>> results;
  for (const Overload* overload : elementwise_overloads(false)) {
    auto stack = sample(*overload, dtype, [&](size_t place) { return inputs.at(place % 2); });
    if (!stack || !overload->op->has(Operator::kFused) || !aten_takes(*overload, *stack)) continue;
    const std::shared_ptr<Call> call = describe(*overload, *stack, c10::kCPU);
    if (call->error) {
      EXPECT_THROW(call->raise_any_error(), Unsupported) << overload->name;
      continue;
    }
    c10::Stack reference = *stack;
    overload->call_twin(reference);
    if (!recording->record(call, *stack)) *stack = {run_on(backend, *overload, *stack)};
    results.emplace_back(overload->name, stack->back().toTensor(), reference.back().toTensor());
  }
  recording->flush();
  EXPECT_GT(results.size(), 10);
  for (const auto& [name, got, want] : results)
    EXPECT_TRUE(matches(got, want, /*ulps=*/c10::isComplexType(dtype) ? 16 : 8)) << name;
  for (const Source& source : std::exchange(backend.sources, {}))
    EXPECT_TRUE(compiles_without_spills(source, 90));
}

INSTANTIATE_TEST_SUITE_P(Host, FusedScalarFunctions,
                         testing::Values(at::kLong, at::kFloat, at::kDouble, at::kComplexFloat),
                         [](const auto& info) { return c10::toString(info.param); });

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

TEST(Amd, CompilesTheLongerFunctionsWithoutSpills) {
  AmdBackend backend("navi21");
  for (const ScalarType dtype : {at::kFloat, at::kDouble}) {
    const at::Tensor x = random({9001}, dtype);
    for (const char* name : {"sigmoid", "gelu", "mish", "tan", "erfinv"})
      run_on(backend, overload_named(name), {x});
    run_on(backend, overload_named("remainder.Tensor"), {x, x});
  }
  const at::Tensor z = random({9001}, at::kComplexDouble);
  run_on(backend, overload_named("pow.Tensor_Tensor"), {z, z});
  EXPECT_TRUE(backend.has_no_spills());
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
