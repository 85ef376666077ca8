// Autocast on Vulkan, by the installed PyTorch's lists for CUDA.

#include "dispatch/autocast.h"

#include <ATen/autocast_mode.h>

#include <mutex>

#include "dispatch/boxed.h"

namespace tk {
namespace {

using Arguments = std::span<c10::IValue>;
using at::ScalarType;

bool is_eligible(const at::Tensor& tensor) {
  return tensor.is_vulkan() && tensor.is_floating_point() && tensor.scalar_type() != at::kDouble;
}

ScalarType narrow_dtype() { return at::autocast::get_autocast_dtype(kAutocastDevice); }

// Each weight is cast once in an autocast region, unless it changes. Thread-safe.
class WeightCasts {
 public:
  at::Tensor get(const at::Tensor& weight, ScalarType dtype) {
    const bool differentiable = at::GradMode::is_enabled();
    const bool for_inference = c10::InferenceMode::is_enabled();
    std::unique_lock lock(mutex_);
    if (const auto found = casts_.find(weight.unsafeGetTensorImpl()); found != casts_.end()) {
      const auto& [kept, version, cast] = found->second;
      if (version == weight._version() && cast.scalar_type() == dtype &&
          cast.requires_grad() == differentiable && cast.is_inference() == for_inference)
        return cast;
    }
    lock.unlock();  // casting and releasing may both need Python's
    Entry entry{.weight = WeakTensor(weight.getIntrusivePtr()),
                .version = weight._version(),
                .cast = weight.to(dtype)};
    at::Tensor cast = entry.cast;
    const std::scoped_lock again(mutex_);
    std::swap(casts_[weight.unsafeGetTensorImpl()], entry);
    return cast;
  }

  void clear() {
    decltype(casts_) dropped;
    const std::scoped_lock lock(mutex_);
    dropped.swap(casts_);
  }

 private:
  using WeakTensor = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

  struct Entry {
    std::optional<WeakTensor> weight;  // so that no other tensor gets its address
    int64_t version = 0;
    at::Tensor cast;
  };

  std::mutex mutex_;
  std::unordered_map<const c10::TensorImpl*, Entry> casts_;
};

WeightCasts& weight_casts() {
  static auto* const kCasts = new WeightCasts;  // its tensors must not be freed during an exit
  return *kCasts;
}

void cast_all(Arguments arguments, ScalarType dtype) {
  for (c10::IValue& argument : arguments) {
    argument = map_tensors(argument, [&](const at::Tensor& tensor) {
      if (!is_eligible(tensor) || tensor.scalar_type() == dtype) return tensor;
      const bool is_weight = tensor.scalar_type() == at::kFloat && tensor.requires_grad() &&
                             tensor.is_leaf() && !tensor.is_view() && !tensor.is_inference();
      return is_weight && at::autocast::is_autocast_cache_enabled()
                 ? weight_casts().get(tensor, dtype)
                 : tensor.to(dtype);
    });
  }
}

// The policies.

void narrow(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, narrow_dtype());
}

void widen(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  cast_all(arguments, at::kFloat);
}

void widen_result(const c10::FunctionSchema& schema, Arguments arguments) {
  c10::IValue& dtype = arguments[schema.argumentIndexWithName("dtype").value()];
  if (dtype.isNone() && is_eligible(arguments.front().toTensor())) dtype = at::kFloat;
}

void promote(const c10::FunctionSchema& schema, Arguments arguments) {
  ScalarType widest = narrow_dtype();
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      if (!is_eligible(tensor) || tensor.scalar_type() == widest) return;
      TORCH_CHECK(widest == at::kFloat || tensor.scalar_type() == at::kFloat, schema.name(),
                  ": autocast to ", widest, " cannot promote a ", tensor.scalar_type(),
                  " tensor; convert it with .float()");
      widest = at::kFloat;
    });
  }
  cast_all(arguments, widest);
}

void refuse(const c10::FunctionSchema& /*schema*/, Arguments arguments) {
  TORCH_CHECK(!arguments.front().toTensor().is_vulkan(),
              "binary_cross_entropy and BCELoss are unsafe to autocast, as on CUDA; use "
              "binary_cross_entropy_with_logits or BCEWithLogitsLoss");
}

}  // namespace

// Fake tensors, which torch.compile learns dtypes from, would lack a key that tensors carried. So
// the thread carries it, and like any autocast key it counts only while it is not excluded.
void set_vulkan_autocast_enabled(bool enabled) {
  if (enabled) c10::impl::tls_set_dispatch_key_included(kAutocastKey, true);
  at::autocast::set_autocast_enabled(kAutocastDevice, enabled);
}

void clear_vulkan_autocast_cache() { weight_casts().clear(); }

TORCH_LIBRARY_IMPL(_, AutocastIPU, m) { m.fallback(torch::CppFunction::makeFallthrough()); }

TORCH_LIBRARY_IMPL(aten, AutocastIPU, m) {
  const auto apply = [&](auto* policy, std::initializer_list<const char*> names) {
    for (const char* const name : names) {
      m.impl(name, boxed(kAutocastKey, [policy](auto& op, auto /*keys*/, auto& stack) {
               const c10::impl::ExcludeDispatchKeyGuard done(kAutocastKey);
               policy(op.schema(), std::span(stack).last(op.schema().arguments().size()));
               op.callBoxed(stack);
             }));
    }
  };
#define TK_NAME(name, ...) #name __VA_OPT__("." #__VA_ARGS__),
#define TK_SECOND(function, name, ...) name,
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): a name is joined to its overload's
  apply(narrow, {AT_FORALL_LOWER_PRECISION_FP(TK_NAME)});
  apply(widen, {AT_FORALL_FP32(TK_NAME) AT_FORALL_DIFFERENT_REDISPATCH_SIGNATURE(TK_SECOND)});
  apply(widen_result, {AT_FORALL_FP32_SET_OPT_DTYPE(TK_NAME)});
  apply(promote, {AT_FORALL_PROMOTE(TK_NAME)});
  // NOLINTEND(bugprone-suspicious-missing-comma)
  apply(refuse, {"binary_cross_entropy"});
#undef TK_NAME
#undef TK_SECOND
}

}  // namespace tk
