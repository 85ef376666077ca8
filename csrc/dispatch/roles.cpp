#include "dispatch/roles.h"

#include <c10/util/flat_hash_map.h>

#include <ranges>

#include "dispatch/boxed.h"

namespace tk {
namespace {

constexpr std::string_view kViews =
    "alias as_strided diagonal expand permute select slice split split_with_sizes squeeze t "
    "transpose unbind unfold unsafe_split unsafe_split_with_sizes unsqueeze view _reshape_alias "
    "_unsafe_view";

// aten builds these from others below autograd, for every device.
constexpr std::string_view kParts =
    "constant_pad_nd diagonal_backward empty_like full full_like new_empty new_empty_strided "
    "new_full new_ones new_zeros ones ones_like select_backward slice_backward stack zeros "
    "zeros_like";

// Those that optimizers chain. The others gain nothing by a launch for each tensor.
constexpr std::string_view kForeach =
    "abs add addcdiv addcmul clamp_max clamp_min div lerp maximum minimum mul neg pow reciprocal "
    "rsqrt sign sqrt sub";

bool lists(std::string_view names, std::string_view name) {
  return std::ranges::any_of(std::views::split(names, ' '),
                             [&](auto word) { return std::string_view(word) == name; });
}

Role find_role(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  std::string_view name = schema.name();
  const bool is_transparent =
      !schema.is_mutable() && (is_composite(op) || schema.hasAnyAliasInfo());
  if (!name.starts_with("aten::")) return is_transparent ? Role::kParts : Role::kForeign;
  name.remove_prefix(std::string_view("aten::").size());
  if (constexpr std::string_view kPrefix = "_foreach_"; name.starts_with(kPrefix)) {
    name.remove_prefix(kPrefix.size());
    if (name.ends_with('_')) name.remove_suffix(1);
    const bool has_parts = lists(kForeach, name) && !schema.arguments().back().is_out() &&
                           op.hasKernelForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd);
    return has_parts ? Role::kForeach : Role::kOutside;
  }
  if (schema.is_mutable()) return Role::kOutside;
  if (lists(kViews, name) && !is_composite(op) && schema.overload_name() != "dtype")
    return Role::kView;
  if (name == "empty_strided" || (name == "empty" && schema.overload_name() == "memory_format"))
    return Role::kEmpty;
  return is_transparent || lists(kParts, name) ? Role::kParts : Role::kOutside;
}

}  // namespace

Role role_of(const c10::OperatorHandle& op) {
  // Another library's operator may be gone, and a new one be in its place.
  if (!op.schema().name().starts_with("aten::")) return find_role(op);
  thread_local ska::flat_hash_map<c10::OperatorHandle, Role> known;
  const auto found = known.find(op);
  return found != known.end() ? found->second : known[op] = find_role(op);
}

}  // namespace tk
