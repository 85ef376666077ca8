// Every operator. A row gives it its tk name, and serves aten's name on Vulkan, in fused chains and
// under accelerate().

#include "ops/table.h"

#include <ATen/ScalarOps.h>

#include <ranges>

#include "ops/meanings.h"

namespace tk {
namespace {

using enum Operator::Trait;

constexpr std::string_view kTensors = "default out";
constexpr std::string_view kArithmetic = "Tensor Scalar out Scalar_out";
constexpr std::string_view kTensorOrScalar = "Tensor Scalar Tensor_out Scalar_out";
constexpr std::string_view kBounds = "Tensor default Tensor_out out";
constexpr std::string_view kBitwise = "Tensor Scalar Scalar_Tensor Tensor_out Scalar_out";

constexpr auto kOperators = std::to_array<Operator>({
    {"add", kArithmetic, add, kTakesNumbers},
    {"sub", kArithmetic, sub, kTakesNumbers},
    {"rsub", "Tensor Scalar", rsub},
    {"mul", kArithmetic, mul, kTakesNumbers},
    {"div", "Tensor Tensor_mode Scalar Scalar_mode out out_mode Scalar_out Scalar_mode_out", div,
     kTakesNumbers},
    {"floor_divide", "default Tensor Scalar out Scalar_out", floor_divide, kTakesNumbers},
    {"pow",
     "Tensor_Tensor Tensor Tensor_Scalar Scalar Tensor_Tensor_out Tensor_Scalar_out Scalar_out",
     pow},
    {"lerp", kTensorOrScalar, lerp},
    {"addcmul", kTensors, addcmul},
    {"addcdiv", kTensors, addcdiv},

    {"neg", kTensors, neg},
    {"abs", kTensors, abs},
    {"sgn", kTensors, sgn},
    {"round", "default decimals out decimals_out", round},
    {"reciprocal", kTensors, real_function},
    {"sqrt", kTensors, real_function},
    {"rsqrt", kTensors, real_function},
    {"exp", kTensors, real_function},
    {"log", kTensors, real_function},

    {"maximum", kTensors, maximum},
    {"minimum", kTensors, minimum},
    {"max", "other out", maximum},
    {"min", "other out", minimum},
    {"clamp", kBounds, clamp},
    {"clamp_min", kBounds, clamp_min},
    {"clamp_max", kBounds, clamp_max},
    {"where", "self ScalarOther ScalarSelf Scalar self_out", where},
    {"masked_fill", kTensorOrScalar, masked_fill},

    {"eq", kTensorOrScalar, equality},
    {"ne", kTensorOrScalar, equality},
    {"lt", kTensorOrScalar, ordering},
    {"gt", kTensorOrScalar, ordering},
    {"le", kTensorOrScalar, ordering},
    {"ge", kTensorOrScalar, ordering},

    {"logical_and", kTensors, logical_and},
    {"logical_or", kTensors, logical_or},
    {"logical_xor", kTensors, logical_xor},
    {"logical_not", kTensors, logical_not},
    {"bitwise_and", kBitwise, bitwise},
    {"bitwise_or", kBitwise, bitwise},
    {"bitwise_xor", kBitwise, bitwise},
    {"bitwise_not", kTensors, bitwise_not},

    {"mean", "dim default out dtype_out", mean, kReduces},
    {"sum", "dim_IntList default IntList_out", sum, kReduces},

    {"fill", kTensorOrScalar, fill, kIgnoresSelf | kFills},
    {"zero", kTensors, zero, kIgnoresSelf | kFills},
    {"copy", kTensors, copy, kIgnoresSelf | kCopies},
    {"clone", "default", convert, kFuserOnly},
    {"_to_copy", "default", convert, kFuserOnly},
    {"scalar_tensor", "default", scalar_tensor, kFuserOnly},
});

std::optional<c10::OperatorHandle> find_in_aten(const std::string& name,
                                                std::string_view overload) {
  return c10::Dispatcher::singleton().findSchema(
      {"aten::" + name, overload == "default" ? "" : std::string(overload)});
}

Overload make_overload(const Operator& op, const std::string& name,
                       const c10::OperatorHandle& twin) {
  const auto& arguments = twin.schema().arguments();
  Overload overload{.op = &op, .twin = twin, .name = name, .arity = arguments.size()};
  for (size_t index = 0; index < arguments.size(); ++index) {
    const c10::AliasInfo* alias = arguments[index].alias_info();
    if (alias != nullptr && alias->isWrite()) overload.written = static_cast<int>(index);
    const c10::TypePtr& type = arguments[index].type();
    const auto optional = type->cast<c10::OptionalType>();
    overload.scalars.set(
        index, (optional ? optional->getElementType() : type)->kind() == c10::TypeKind::NumberType);
  }
  if (op.has(kTakesNumbers)) {
    const std::string& own = twin.schema().overload_name();
    if (own == "Scalar_out") overload.tensor_twin = find_in_aten(name, "out");
    if (own == "Scalar_mode_out") overload.tensor_twin = find_in_aten(name, "out_mode");
  }
  return overload;
}

std::vector<Overload> find_overloads() {
  std::vector<Overload> found;
  for (const Operator& op : kOperators) {
    for (const std::string& name : {std::string(op.name), std::string(op.name) + "_"}) {
      for (const auto word : std::views::split(op.overloads, ' ')) {
        if (const auto twin = find_in_aten(name, {word.begin(), word.end()})) {
          found.push_back(make_overload(op, name, *twin));
        }
      }
    }
  }
  return found;
}

}  // namespace

std::string Overload::full_name() const {
  const std::string& overload = twin.schema().overload_name();
  return overload.empty() ? name : name + "." + overload;
}

void Overload::finish(c10::Stack& stack, c10::IValue result) const {
  torch::jit::drop(stack, arity - 1);
  stack.back() = std::move(result);
}

void Overload::call_twin(c10::Stack& stack) const {
  if (!tensor_twin) return twin.callBoxed(stack);
  c10::IValue& number = arguments(stack)[1];
  number = at::native::wrapped_scalar_tensor(number.toScalar());
  tensor_twin->callBoxed(stack);
}

std::span<const Overload> overloads() {
  static const std::vector<Overload> kAll = find_overloads();
  return kAll;
}

const Overload* overload_of(const c10::OperatorHandle& twin) {
  static const auto kByTwin = [] {
    ska::flat_hash_map<c10::OperatorHandle, const Overload*> map;
    for (const Overload& overload : overloads()) map.emplace(overload.twin, &overload);
    return map;
  }();
  const auto found = kByTwin.find(twin);
  return found == kByTwin.end() ? nullptr : found->second;
}

}  // namespace tk
