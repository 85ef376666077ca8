#include "ops/table.h"

#include <ATen/ScalarOps.h>

#include <deque>
#include <ranges>

#include "ops/meanings/sections.h"

namespace tk {
namespace {

std::optional<c10::OperatorHandle> find_in_aten(const std::string& name,
                                                std::string_view overload) {
  return c10::Dispatcher::singleton().findSchema(
      {"aten::" + name, overload == "default" ? "" : std::string(overload)});
}

Overload make_overload(const Operator& op, const std::string& name,
                       const c10::OperatorHandle& twin) {
  const auto& arguments = twin.schema().arguments();
  Overload overload{.op = &op,
                    .twin = twin,
                    .name = name,
                    .arity = arguments.size(),
                    .results = twin.schema().returns().size()};
  const c10::AliasInfo* const returned =
      overload.results > 0 ? twin.schema().returns().front().alias_info() : nullptr;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const c10::AliasInfo* alias = arguments[index].alias_info();
    if (alias != nullptr && returned != nullptr && *alias == *returned)
      overload.written = static_cast<int>(index);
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

void pair_with_out_forms(std::span<Overload> overloads) {
  const auto is_alike = [](const c10::Argument& a, const c10::Argument& b) {
    return a.name() == b.name() && *a.type() == *b.type();
  };
  for (const Overload& out : overloads) {
    if (!out.has_out() || out.tensor_twin) continue;
    const auto inputs = std::span(out.twin.schema().arguments()).first(out.arity - 1);
    for (Overload& other : overloads) {
      if (!other.has_out() && std::ranges::equal(other.twin.schema().arguments(), inputs, is_alike))
        other.out_twin = out.twin;
    }
  }
}

void add_overloads(const Operator& op, std::vector<Overload>& found) {
  const size_t first = found.size();
  for (const auto split : std::views::split(op.overloads, ' ')) {
    const std::string_view word(split.begin(), split.end());
    const size_t before = found.size();
    for (const std::string& name : {std::string(op.name), std::string(op.name) + "_"}) {
      if (const auto twin = find_in_aten(name, word))
        found.push_back(make_overload(op, name, *twin));
    }
    TORCH_INTERNAL_ASSERT(found.size() > before, "aten has no ", op.name, ".", word);
  }
  pair_with_out_forms(std::span(found).subspan(first));
}

std::vector<Overload> find_overloads() {
  static std::deque<Operator> rows;
  std::vector<Overload> found;
  for (const auto section : kSections) {
    for (const Operator& row : section()) add_overloads(rows.emplace_back(row), found);
  }
  std::ranges::stable_sort(found, {}, &Overload::name);
  return found;
}

}  // namespace

std::string Overload::full_name() const {
  const std::string& overload = twin.schema().overload_name();
  return overload.empty() ? name : name + "." + overload;
}

void Overload::finish(c10::Stack& stack, std::span<at::Tensor> tensors) const {
  torch::jit::drop(stack, arity);
  for (at::Tensor& tensor : tensors) stack.emplace_back(std::move(tensor));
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
