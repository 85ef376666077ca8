#include "dispatch/decompose.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "dispatch/fusion_scope.h"
#include "dispatch/trips.h"
#include "ops/probe.h"
#include "ops/tensors_in.h"

namespace tk {
namespace {

using c10::OperatorHandle;

struct Registry {
  std::set<std::string> names;
  Decomposer decomposer;
};

Registry& registry() {
  static auto* const kRegistry = new Registry;  // other threads may outlive the statics
  return *kRegistry;
}

// An overload that has a decomposition, in terms of the one that returns new tensors.
struct Form {
  OperatorHandle functional;
  bool may_update_self = false;  ///< The operator has an in-place form.
};

bool has_same_inputs(const c10::FunctionSchema& form, const c10::FunctionSchema& functional) {
  std::span inputs(form.arguments());
  while (inputs.back().is_out()) inputs = inputs.first(inputs.size() - 1);
  return std::ranges::equal(inputs, functional.arguments(),
                            [](const auto& a, const auto& b) { return *a.type() == *b.type(); });
}

ska::flat_hash_map<OperatorHandle, Form> find_forms() {
  std::map<std::string, std::vector<OperatorHandle>> overloads;
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (name.getNamespace() != "aten") continue;
    std::string base = name.name.substr(name.name.rfind(':') + 1);
    if (base.ends_with('_')) base.pop_back();
    if (!registry().names.contains(base)) continue;
    if (const auto op = dispatcher.findSchema(name)) overloads[base].push_back(*op);
  }
  ska::flat_hash_map<OperatorHandle, Form> forms;
  for (const auto& [base, ops] : overloads) {
    const bool has_in_place = std::ranges::any_of(
        ops, [](const OperatorHandle& op) { return op.schema().name().ends_with('_'); });
    for (const OperatorHandle& op : ops) {
      const auto functional = std::ranges::find_if(ops, [&](const OperatorHandle& other) {
        return !other.schema().hasAnyAliasInfo() && has_same_inputs(op.schema(), other.schema());
      });
      if (functional != ops.end()) forms.emplace(op, Form{*functional, has_in_place});
    }
  }
  return forms;
}

const Form* form_of(const OperatorHandle& op) {
  if (!registry().decomposer) return nullptr;
  static const auto* const kForms = new auto(find_forms());
  const auto found = kForms->find(op);
  return found == kForms->end() ? nullptr : &found->second;
}

std::vector<at::Tensor> tensors_in(ArgumentList arguments) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      if (!tensor.unsafeGetTensorImpl()->is_wrapped_number()) tensors.push_back(tensor);
    });
  }
  return tensors;
}

bool are_plain_and_together(std::span<const at::Tensor> tensors) {
  return std::ranges::all_of(tensors, [&](const at::Tensor& tensor) {
    return tensor.is_vulkan() && tensor.device() == tensors.front().device() &&
           !tensor._is_zerotensor();
  });
}

// Each kernel has its own rules for an output that shares memory, but for the update of `self`.
bool are_apart(std::span<const at::Tensor> written, std::span<const at::Tensor> read,
               const Form& form) {
  for (const at::Tensor& output : written) {
    const auto shares = [&](const at::Tensor& other) { return output.is_alias_of(other); };
    const bool updates_self = form.may_update_self && !read.empty() && output.is_same(read.front());
    if (at::has_internal_overlap(output) == at::MemOverlap::Yes ||
        std::ranges::count_if(written, shares) > 1 ||
        std::ranges::any_of(read.subspan(updates_self ? 1 : 0), shares))
      return false;
  }
  return true;
}

// A decomposition is a kernel: no mode, subclass or gradient sees its calls, it makes no trip, and
// it does not run inside itself.
class InsideKernel {
 public:
  explicit InsideKernel(OperatorHandle op)
      : op_(std::move(op)), outer_(std::exchange(innermost, this)) {
    at::impl::PythonTorchFunctionTLS::set_disabled_state(at::impl::ALL_DISABLED);
  }
  InsideKernel(const InsideKernel&) = delete;
  InsideKernel& operator=(const InsideKernel&) = delete;
  ~InsideKernel() {
    at::impl::PythonTorchFunctionTLS::set_disabled_state(torch_function_);
    innermost = outer_;
  }

  static bool of(const OperatorHandle& op) {
    const InsideKernel* kernel = innermost;
    while (kernel != nullptr && kernel->op_ != op) kernel = kernel->outer_;
    return kernel != nullptr;
  }

 private:
  static inline thread_local const InsideKernel* innermost = nullptr;

  OperatorHandle op_;
  const InsideKernel* outer_;
  at::impl::TorchFunctionDisabledState torch_function_ =
      at::impl::PythonTorchFunctionTLS::get_disabled_state();
  BareDispatch bare_;
  at::NoGradGuard no_grad_;
  NoTrips no_trips_;
};

// A decomposition may end in a view, even one of its input, where a kernel gives a new tensor.
at::Tensor as_new(const at::Tensor& result, std::span<const at::Tensor> read) {
  const c10::Storage& storage = result.unsafeGetTensorImpl()->unsafe_storage();
  const bool is_new =
      result.is_non_overlapping_and_dense() && storage.nbytes() == result.nbytes() &&
      std::ranges::none_of(
          read, [&](const at::Tensor& input) { return storage.is_alias_of(input.storage()); });
  return is_new ? result : result.clone();
}

std::vector<at::Tensor> compute(const OperatorHandle& functional, ArgumentList inputs,
                                std::span<const at::Tensor> read) {
  const InsideKernel inside(functional);
  const FusionScope scope;
  std::vector<at::Tensor> results = registry().decomposer(functional.schema(), inputs);
  for (at::Tensor& result : results) result = as_new(result, read);
  scope.finish();
  return results;
}

// Leaves casts, and resizes that warn or raise, to the CPU.
bool write(std::span<const at::Tensor> written, std::span<const at::Tensor> results,
           std::span<const at::Tensor> read) {
  const auto fits = [&](const at::Tensor& output, const at::Tensor& result) {
    const bool is_resizable =
        output.numel() == 0 && (read.empty() || !output.is_same(read.front()));
    return output.dtype() == result.dtype() && (output.sizes() == result.sizes() || is_resizable);
  };
  if (!std::ranges::equal(written, results, fits)) return false;
  const BareDispatch bare;
  for (size_t index = 0; index < written.size(); ++index) {
    const at::Tensor& result = results[index];
    if (written[index].sizes() != result.sizes())
      written[index].resize_(result.sizes()).as_strided_(result.sizes(), result.strides());
    written[index].copy_(result);
  }
  return true;
}

}  // namespace

void set_decomposer(const std::set<std::string>& names, Decomposer decomposer) {
  registry() = {.names = names, .decomposer = std::move(decomposer)};
}

bool run_decomposed(const OperatorHandle& op, c10::Stack& stack) {
  const Form* const form = form_of(op);
  if (form == nullptr || InsideKernel::of(form->functional)) return false;
  const ArgumentList arguments = std::span(stack).last(op.schema().arguments().size());
  const ArgumentList inputs = arguments.first(form->functional.schema().arguments().size());
  const std::vector<at::Tensor> read = tensors_in(inputs);
  const std::vector<at::Tensor> written = tensors_in(
      op.schema().name().ends_with('_') ? inputs.first(1) : arguments.subspan(inputs.size()));
  if (!are_plain_and_together(tensors_in(arguments)) || !are_apart(written, read, *form))
    return false;

  const std::vector<at::Tensor> results = compute(form->functional, inputs, read);
  if (results.empty() || (!written.empty() && !write(written, results, read))) return false;
  torch::jit::drop(stack, arguments.size());
  for (const at::Tensor& result : written.empty() ? results : written) stack.emplace_back(result);
  return true;
}

}  // namespace tk
