#include "composites/index_lists.h"

#include <ATen/core/Tensor.h>

#include "engine/source.h"

namespace tk {
namespace {

bool is_tensor(const c10::IValue& item) { return item.isTensor() && item.toTensor().defined(); }

bool is_mask(const at::Tensor& index) {
  return index.scalar_type() == at::kBool || index.scalar_type() == at::kByte;
}

// The mask stands for the dims from `first` on.
void check_mask(const at::Tensor& self, int64_t first, const at::Tensor& mask) {
  TORCH_CHECK_INDEX(first + mask.dim() <= self.dim(), "too many indices for tensor of dimension ",
                    self.dim(), " (got ", first + mask.dim(), ")");
  TORCH_CHECK_INDEX(mask.sizes() == self.sizes().slice(first, mask.dim()), "The shape of the mask ",
                    mask.sizes(), " does not match the shape of the indexed tensor ", self.sizes(),
                    " from index ", first, " on");
}

}  // namespace

bool takes_index_list(const Overload& overload) {
  return overload.arity > 1 &&
         *overload.twin.schema().arguments()[1].type() == *c10::ListType::ofOptionalTensors();
}

bool fill_under_mask(const Overload& overload, c10::Stack& stack) {
  if (!overload.in_place()) return false;
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  const at::Tensor& self = arguments[0].toTensor();
  const c10::ArrayRef<c10::IValue> items = arguments[1].toListRef();
  const at::Tensor& value = arguments[2].toTensor();
  const bool accumulates = arguments[3].toBool();
  if (accumulates || value.numel() != 1 || std::ssize(items) > self.dim() ||
      std::ranges::count_if(items, is_tensor) != 1 || !self.is_vulkan() ||
      !is_computable(self.scalar_type()))
    return false;
  const auto* const item = std::ranges::find_if(items, is_tensor);
  at::Tensor mask = item->toTensor();
  if (mask.scalar_type() != at::kBool) return false;
  const int64_t first = item - items.begin();
  check_mask(self, first, mask);
  if (mask.is_cpu()) mask = mask.to(self.device());
  while (first + mask.dim() < self.dim()) mask = mask.unsqueeze(-1);
  self.masked_fill_(mask, (value.is_alias_of(self) ? value.clone() : value).reshape({}));
  torch::jit::drop(stack, overload.arity - 1);
  return true;
}

void resolve_index_list(const Overload& overload, c10::Stack& stack) {
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  const at::Tensor& self = arguments[0].toTensor();
  if (const auto unsafe = overload.twin.schema().argumentIndexWithName("unsafe")) {
    arguments[*unsafe] = std::ranges::all_of(arguments[1].toListRef(), [](const c10::IValue& item) {
      return !is_tensor(item) || is_mask(item.toTensor());
    });
  }
  const auto is_resolved = [](const c10::IValue& item) {
    return !is_tensor(item) || (!is_mask(item.toTensor()) && !item.toTensor().is_cpu());
  };
  if (!self.is_vulkan() || std::ranges::all_of(arguments[1].toListRef(), is_resolved)) return;
  const auto moved = [&](const at::Tensor& index) {
    return index.is_cpu() ? index.to(self.device()) : index;
  };
  c10::List<std::optional<at::Tensor>> resolved;
  for (const c10::IValue& item : arguments[1].toListRef()) {
    if (!is_tensor(item)) {
      resolved.push_back(std::nullopt);
    } else if (const at::Tensor& index = item.toTensor(); !is_mask(index)) {
      resolved.push_back(moved(index));
    } else {
      if (index.scalar_type() == at::kByte) {
        TORCH_WARN("indexing with dtype torch.uint8 is now deprecated; use torch.bool");
      }
      check_mask(self, static_cast<int64_t>(resolved.size()), index);
      for (const at::Tensor& along_dim : moved(index.nonzero()).unbind(1))
        resolved.push_back(along_dim);
    }
  }
  arguments[1] = std::move(resolved);
}

}  // namespace tk
