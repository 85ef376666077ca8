// Every operator's scalar functions in the CUDA sources, complex ones included, run on the host.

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
        !overload.op->has(Operator::kFuserOnly) && !overload.op->has(Operator::kReduces)) {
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
