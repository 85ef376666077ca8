#include "calls.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include <regex>

#include "cuda/compiler.h"
#include "idle_backend.h"
#include "ops/execute.h"

namespace tk::test {
namespace {

double epsilon(ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case at::kBFloat16:
      return 0x1p-7;
    case at::kHalf:
      return 0x1p-10;
    case at::kFloat:
      return 0x1p-23;
    default:
      return 0x1p-52;
  }
}

}  // namespace

const Overload& overload_named(const std::string& name) {
  const auto found = std::ranges::find(overloads(), name, &Overload::full_name);
  TORCH_CHECK(found != overloads().end(), "no overload is named ", name);
  return *found;
}

c10::Stack with_defaults(const Overload& overload, c10::Stack arguments) {
  overload.twin.schema().checkAndNormalizeInputs(arguments);
  return arguments;
}

c10::Stack results_on(Backend& backend, const Overload& overload, c10::Stack arguments) {
  c10::Stack stack = with_defaults(overload, std::move(arguments));
  const std::shared_ptr<Call> call = describe(overload, stack, c10::kCPU);
  call->raise_any_error();
  execute(call, stack, backend);
  return stack;
}

at::Tensor run_on(Backend& backend, const Overload& overload, c10::Stack arguments) {
  return results_on(backend, overload, std::move(arguments)).front().toTensor();
}

Program applying(std::string_view function) {
  Program program{.sizes = {1}};
  const Operand operand{.strides = {sizeof(float)}};
  const int input = program.add_input(ScalarType::Float, operand);
  program.add_output(
      program.add(
          {.dtype = ScalarType::Float, .arguments = {input}, .function = std::string(function)}),
      operand);
  return program;
}

Source source_of(const Program& program, const Limits& limits) {
  IdleBackend backend(limits);
  const Plan plan(program, backend);
  return backend.sources.at(0);
}

at::Tensor random(c10::IntArrayRef sizes, ScalarType dtype) {
  static at::Generator generator = at::detail::createCPUGenerator(0);
  const at::Tensor tensor =
      at::detail::empty_generic(sizes, &HostBackend().allocator(), keys_for(c10::kCPU), dtype, {});
  if (dtype == at::kBool) return tensor.copy_(at::randint(2, sizes, generator));
  if (c10::isIntegralType(dtype, /*includeBool=*/false))
    return tensor.copy_(at::randint(1, 100, sizes, generator));
  return tensor.copy_(at::randn(sizes, generator, dtype).add_(1));
}

testing::AssertionResult matches(const at::Tensor& got, const at::Tensor& want, double ulps) {
  if (got.dtype() != want.dtype() || got.sizes() != want.sizes() ||
      got.strides() != want.strides()) {
    return testing::AssertionFailure()
           << "got " << got.dtype() << got.sizes() << got.strides() << ", want " << want.dtype()
           << want.sizes() << want.strides();
  }
  // Results are of the order of 1, so a sum that cancels is allowed the same absolute error.
  const double tolerance = ulps * epsilon(want.scalar_type());
  const auto wrong = got.isclose(want, tolerance, tolerance, /*equal_nan=*/true)
                         .logical_not()
                         .sum()
                         .item<int64_t>();
  return wrong == 0 ? testing::AssertionSuccess()
                    : testing::AssertionFailure() << wrong << " of " << want.numel() << " differ";
}

testing::AssertionResult agrees(Backend& backend, const std::string& name,
                                const c10::Stack& arguments, double ulps) {
  const Overload& overload = overload_named(name);
  c10::Stack reference = with_defaults(overload, arguments);
  overload.call_twin(reference);
  const c10::Stack results = results_on(backend, overload, arguments);
  for (size_t number = 0; number < results.size(); ++number) {
    auto verdict = matches(results[number].toTensor(), reference[number].toTensor(), ulps);
    if (!verdict) return verdict << " in result " << number << " of " << name;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult compiles_without_spills(const Source& source, int architecture,
                                                 const cuda::Nvrtc& nvrtc) {
  const std::string log = cuda::compile(source, architecture, nvrtc).log;
  // CUDA's sin, cos and tan keep an array on the stack, for arguments that are huge.
  const bool has_array =
      source.uses_complex || std::regex_search(source.constants, std::regex("USES_(sin|cos|tan) "));
  if (log.contains(has_array ? " 0 bytes spill stores"
                             : " 0 bytes stack frame, 0 bytes spill stores"))
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << log << source.constants;
}

}  // namespace tk::test
