#pragma once

// The tensors in an argument or a result, which may be in lists, tuples and dicts.

#include <ATen/core/ivalue.h>

namespace tk {

/// Calls `visit` with each tensor that is defined.
template <typename Visit>
void for_each_tensor(const c10::IValue& value, const Visit& visit) {
  if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) for_each_tensor(item, visit);
  } else if (value.isTuple()) {
    for (const c10::IValue& item : value.toTupleRef().elements()) for_each_tensor(item, visit);
  } else if (value.isGenericDict()) {
    for (const auto& item : value.toGenericDict()) for_each_tensor(item.value(), visit);
  } else if (value.isTensor() && value.toTensor().defined()) {
    visit(value.toTensor());
  }
}

/// The same value with `replace(tensor)` for each tensor that is defined.
template <typename Replace>
c10::IValue map_tensors(const c10::IValue& value, const Replace& replace) {
  if (value.isTensor() && value.toTensor().defined()) return replace(value.toTensor());
  if (value.isTuple()) {
    std::vector<c10::IValue> items = value.toTupleRef().elements().vec();
    for (c10::IValue& item : items) item = map_tensors(item, replace);
    return c10::ivalue::Tuple::create(std::move(items));
  }
  if (value.isGenericDict()) {
    const c10::impl::GenericDict mapped = value.toGenericDict().copy();
    for (const auto& item : mapped) item.setValue(map_tensors(item.value(), replace));
    return mapped;
  }
  if (!value.isList()) return value;
  const c10::impl::GenericList mapped(value.toList().elementType());
  for (const c10::IValue& item : value.toListRef()) mapped.push_back(map_tensors(item, replace));
  return mapped;
}

}  // namespace tk
