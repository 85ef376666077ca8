#include "ops/overlap.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>

#include <algorithm>

#include "ops/tensors_in.h"

namespace tk {
namespace {

struct Span {
  int64_t start;
  int64_t length;

  [[nodiscard]] bool meets(const Span& other) const {
    return start < other.start + other.length && other.start < start + length;
  }
};

// The bytes that a tensor covers, taken modulo `period`; 0 means no period.
Span span_of(const at::Tensor& tensor, int64_t period = 0) {
  Span span{.start = reinterpret_cast<intptr_t>(tensor.const_data_ptr()),
            .length = tensor.element_size()};
  const c10::IntArrayRef sizes = tensor.sizes();
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const int64_t stride = tensor.strides()[dim] * tensor.element_size();
    span.length += (sizes[dim] - 1) * (period == 0 ? stride : stride % period);
  }
  return span;
}

// Settles most calls at less cost than a look at sizes and strides.
bool storages_meet(const at::Tensor& a, const at::Tensor& b) {
  const auto whole = [](const at::Tensor& tensor) {
    const c10::Storage& storage = tensor.storage();
    return Span{reinterpret_cast<intptr_t>(storage.data()), static_cast<int64_t>(storage.nbytes())};
  };
  return whole(a).meets(whole(b));
}

// Tensors that interleave, such as the halves of each row, are apart modulo one of their strides.
bool may_share_elements(const at::Tensor& a, const at::Tensor& b) {
  const Span first = span_of(a);
  const Span second = span_of(b);
  if (!first.meets(second)) return false;
  return std::ranges::none_of(a.strides(), [&](int64_t stride) {
    const int64_t period = stride * a.element_size();
    if (period == 0) return false;
    const int64_t gap = (((second.start - first.start) % period) + period) % period;
    return span_of(a, period).length <= gap && gap + span_of(b, period).length <= period;
  });
}

// Each element is then read only by the thread that writes it.
bool same_elements(const at::Tensor& output, const at::Tensor& input) {
  return output.const_data_ptr() == input.const_data_ptr() && output.sizes() == input.sizes() &&
         output.element_size() == input.element_size() && output.strides() == input.strides() &&
         has_distinct_elements(output);
}

// Such an operator may have its first argument for its output, however strict it is about the rest.
bool has_in_place_form(const Operator& op) {
  return std::ranges::any_of(overloads(), [&](const Overload& overload) {
    return overload.op == &op && overload.in_place();
  });
}

}  // namespace

bool has_distinct_elements(const at::Tensor& tensor) {
  if (tensor.is_non_overlapping_and_dense()) return true;
  c10::SmallVector<std::pair<int64_t, int64_t>, 6> dims;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1) dims.emplace_back(tensor.stride(dim), tensor.size(dim));
  }
  std::ranges::sort(dims);
  int64_t reach = 0;
  for (const auto& [stride, size] : dims) {
    if (stride <= reach) return false;
    reach += (size - 1) * stride;
  }
  return true;
}

bool updates_overlapping_self(const Overload& overload, std::span<const c10::IValue> arguments) {
  if (!overload.in_place() || overload.op->has(Operator::kIgnoresSelf)) return false;
  const at::Tensor& self = arguments.front().toTensor();
  return !has_distinct_elements(self) && at::has_internal_overlap(self) != at::MemOverlap::Yes;
}

bool separate_inputs(const Overload& overload, std::span<c10::IValue> arguments,
                     const at::Tensor& output, bool resizes) {
  const bool mixes = overload.op->has(Operator::kMixes);
  const bool fills = overload.op->has(Operator::kFills);
  const bool keeps_apart = overload.op->has(Operator::kKeepsApart);
  const auto is_at_risk = [&](const at::Tensor& input, bool is_first) {
    TORCH_CHECK(
        !resizes || (mixes && !keeps_apart) || fills || !input.is_same(output), overload.name,
        "(): the output is also an input, so it cannot be resized from shape ", output.sizes());
    if (input.device() != output.device() || input.numel() == 0 || !storages_meet(input, output))
      return false;
    if (keeps_apart && !(is_first && has_in_place_form(*overload.op)))
      at::assert_no_overlap(output, input);
    const bool at_risk = resizes ? input.is_alias_of(output)
                                 : output.numel() > 0 && (mixes || !same_elements(output, input)) &&
                                       may_share_elements(output, input);
    if (at_risk && !mixes && !fills) {
      at::assert_no_internal_overlap(output);
      at::assert_no_partial_overlap(output, input);
    }
    return at_risk;
  };
  bool replaced = false;
  for (c10::IValue& argument :
       overload.in_place() ? arguments.subspan(1) : arguments.first(overload.written)) {
    bool at_risk = false;
    for_each_tensor(argument, [&](const at::Tensor& input) {
      at_risk |= is_at_risk(input, &argument == arguments.data());
    });
    if (at_risk)
      argument = map_tensors(argument, [](const at::Tensor& input) { return input.clone(); });
    replaced |= at_risk;
  }
  return replaced;
}

}  // namespace tk
