#pragma once

// The tensors in an argument or a result, which may be a list of them, or a list of lists.

#include <ATen/core/ivalue.h>

namespace tk {

/// Calls `visit` with each tensor that is defined.
template <typename Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) for_each_tensor(item, visit);
  } else if (value.isTensor() && value.toTensor().defined()) {
    visit(value.toTensor());
  }
}

/// The same value with `replace(tensor)` for each tensor that is defined.
template <typename Replace>
c10::IValue map_tensors(const c10::IValue& value, const Replace& replace) {
  if (value.isTensor() && value.toTensor().defined()) return replace(value.toTensor());
  if (!value.isList()) return value;
  const c10::impl::GenericList mapped(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) mapped.push_back(map_tensors(item, replace));
  return mapped;
}

}  // namespace tk
