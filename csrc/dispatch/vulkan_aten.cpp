// aten's operators on Vulkan tensors: our kernels for those in the table, the CPU for the rest.

#include <ATen/native/CPUFallback.h>
#include <c10/util/env.h>

#include <mutex>
#include <unordered_set>

#include "dispatch/intercept.h"
#include "dispatch/run.h"
#include "vulkan/transfer.h"

namespace tk {
namespace {

using c10::DispatchKey;

// These make or pick out values rather than compute on them, and nobody expects a warning for that.
constexpr auto kQuietOnHost = std::to_array<std::string_view>({
    "arange",
    "range",
    "linspace",
    "logspace",
    "eye",
    "randperm",
    "random_",
    "uniform_",
    "normal",
    "normal_",
    "bernoulli",
    "bernoulli_",
    "tril_indices",
    "triu_indices",
    "index",
    "index_put_",
    "_index_put_impl_",
    "nonzero",
    "masked_select",
    "masked_scatter_",
});

// aten builds these for unknown devices in ways that fail, or that are far slower than the CPU's
// kernel.
constexpr std::array kAlwaysOnHost{"convolution", "convolution_backward", "_convolution",
                                   "native_layer_norm", "native_group_norm"};

void report_fallback(const std::string& qualified) {
  const std::string_view name = std::string_view(qualified).substr(qualified.rfind(':') + 1);
  if (std::ranges::find(kQuietOnHost, name) != kQuietOnHost.end()) return;
  const std::string policy = c10::utils::get_env("TK_VULKAN_FALLBACK").value_or("");
  TORCH_CHECK_VALUE(policy.empty() || policy == "warn" || policy == "error",
                    "TK_VULKAN_FALLBACK must be 'warn' or 'error', not '", policy, "'");
  TORCH_CHECK_NOT_IMPLEMENTED(policy != "error", qualified,
                              " has no Vulkan kernel for these arguments, and "
                              "TK_VULKAN_FALLBACK=error forbids running it on the CPU");
  static std::mutex mutex;
  static std::unordered_set<std::string> reported;
  std::unique_lock lock(mutex);
  if (!reported.insert(qualified).second) return;
  lock.unlock();
  TORCH_WARN(
      qualified,
      " has no Vulkan kernel for these arguments, so it runs on the CPU, with a copy each way");
}

void on_host(const c10::OperatorHandle& op, c10::Stack* stack) {
  report_fallback(op.schema().name());
  // Batch norm updates its statistics though its schema does not say so, and cpu_fallback() goes by
  // that.
  std::vector<std::pair<at::Tensor, at::Tensor>> statistics;
  const std::span<c10::IValue> arguments = std::span(*stack).last(op.schema().arguments().size());
  for (const char* name : {"running_mean", "running_var"}) {
    const auto index = op.schema().argumentIndexWithName(name);
    if (!index || op.schema().is_mutable() || !arguments[*index].isTensor() ||
        !arguments[*index].toTensor().is_vulkan())
      continue;
    statistics.emplace_back(arguments[*index].toTensor(), arguments[*index].toTensor().cpu());
    arguments[*index] = statistics.back().second;
  }
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
  for (const auto& [ours, on_cpu] : statistics) vulkan::copy_through_host(ours, on_cpu);
}

void copy_in_place(const Overload& overload, c10::Stack& stack) {
  if (!is_transfer(overload, stack)) {
    // The kernels move any dtype. The host converts those that they cannot, complex ones included.
    std::shared_ptr<Call> call = describe_stack(overload, stack);
    if (!call->error && !call->program.computes_with_complex()) return run(std::move(call), stack);
  }
  const std::span<c10::IValue> arguments = overload.arguments(stack);
  vulkan::copy_through_host(arguments[0].toTensor(), arguments[1].toTensor());
  overload.finish(stack, arguments[0]);
}

void on_vulkan(const Overload& overload, c10::Stack& stack) {
  std::shared_ptr<Call> call = describe_stack(overload, stack);
  try {
    call->raise_any_error();
  } catch (const Unsupported&) {
    return on_host(overload.twin, &stack);
  }
  run(std::move(call), stack);
}

// A sparse tensor outranks a Vulkan one, and its kernels would read that as the host's memory.
void keep_from_sparse_kernels(const c10::OperatorHandle& op) {
  if (op.schema().arguments().size() < 2) return;
  for (const DispatchKey key : {DispatchKey::SparseCPU, DispatchKey::SparseCsrCPU}) {
    if (!op.hasKernelForDispatchKey(key)) continue;
    intercept(op, key, [op](c10::Stack& stack) {
      for (const c10::IValue& argument : std::span(stack).last(op.schema().arguments().size())) {
        TORCH_CHECK(
            !argument.isTensor() || !argument.toTensor().is_vulkan(), op.schema().name(),
            ": Expected all tensors to be on the same device, but found a sparse one on cpu "
            "and one on vulkan, which has no sparse tensors; use .cpu() or .to_dense()");
      }
      return false;
    });
  }
}

}  // namespace

TORCH_LIBRARY_IMPL(_, Vulkan, m) {
  m.fallback(torch::CppFunction::makeFromBoxedFunction<on_host>());
}

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  for (const Overload& overload : overloads()) {
    if (!reaches_devices(overload)) continue;
    auto* const kernel = overload.name == "copy_" ? copy_in_place : on_vulkan;
    m.impl(
        overload.full_name().c_str(),
        boxed(DispatchKey::Vulkan, [&overload, kernel](auto& /*op*/, auto /*keys*/, auto& stack) {
          kernel(overload, stack);
        }));
  }
  for (const char* name : kAlwaysOnHost)
    m.impl(name, torch::CppFunction::makeFromBoxedFunction<on_host>());

  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = name.getNamespace() == "aten" ? dispatcher.findSchema(name) : std::nullopt;
    if (op) keep_from_sparse_kernels(*op);
  }
}

}  // namespace tk
