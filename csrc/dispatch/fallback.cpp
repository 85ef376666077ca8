#include "dispatch/fallback.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <unordered_set>

#include "dispatch/collectives.h"
#include "dispatch/trips.h"
#include "fuse/tripwire.h"
#include "ops/tensors_in.h"
#include "vulkan/mirror.h"

namespace tk {
namespace {

using Values = std::span<c10::IValue>;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, name);
}

bool may_write(const c10::FunctionSchema& schema, Values arguments, size_t index) {
  const c10::Argument& argument = schema.arguments()[index];
  if (argument.alias_info() != nullptr) return argument.alias_info()->isWrite();
  // Batch norm updates its statistics though its schema does not say so.
  if (!is_one_of(argument.name(), {"running_mean", "running_var"})) return false;
  const std::optional<int> training = schema.argumentIndexWithName("training");
  return training ? arguments[*training].toBool()
                  : schema.name() == "aten::batch_norm_update_stats";
}

// Whether CUDA takes this CPU tensor as an input beside its own.
bool may_stay_on_cpu(const c10::OperatorHandle& op, const c10::Argument& argument,
                     const at::Tensor& tensor) {
  if (*argument.type() == *c10::ListType::ofOptionalTensors()) return true;  // x[indices]
  if (is_one_of(argument.name(), {"input_lengths", "target_lengths"})) return true;
  if (op.schema().name() == "aten::bernoulli_") return true;
  const bool is_elementwise =
      op.hasTag(at::Tag::pointwise) ||
      is_one_of(op.schema().name(), {"aten::mse_loss", "aten::smooth_l1_loss", "aten::huber_loss",
                                     "aten::__ilshift__", "aten::__irshift__"});
  return tensor.dim() == 0 &&
         (is_elementwise || is_one_of(argument.name(), {"value", "values", "lr"}));
}

// The device that the arguments ask for, or else that of the first Vulkan tensor.
c10::Device result_device(Values arguments, std::span<const at::Tensor> on_vulkan) {
  const auto named = std::ranges::find_if(arguments, &c10::IValue::isDevice);
  if (named != arguments.end()) return named->toDevice();
  return on_vulkan.empty() ? c10::Device(c10::kVulkan) : on_vulkan.front().device();
}

void check_devices(const c10::OperatorHandle& op, Values arguments, c10::Device device) {
  // Only another library's own kernel knows which of its arguments belong on the CPU.
  const bool is_aten = op.operator_name().getNamespace() == "aten";
  for (size_t index = 0; index < arguments.size(); ++index) {
    const c10::Argument& argument = op.schema().arguments()[index];
    for_each_tensor(arguments[index], [&](const at::Tensor& tensor) {
      if (tensor.device() == device) return;
      TORCH_CHECK(tensor.is_cpu() && (!is_aten || (!may_write(op.schema(), arguments, index) &&
                                                   may_stay_on_cpu(op, argument, tensor))),
                  op.schema().name(), ": Expected all tensors to be on the same device, but found ",
                  device, " and ", tensor.device(), " (argument `", argument.name(),
                  "`); move one with .to()");
    });
  }
}

void move_results(const c10::FunctionSchema& schema, Values results, vulkan::Mirror& mirror,
                  std::span<const at::Tensor> on_cpu, c10::Device device) {
  std::unordered_set<const c10::StorageImpl*> seen;
  for (const c10::IValue& result : results) {
    for_each_tensor(result, [&](const at::Tensor& tensor) {
      if (tensor.has_storage() && !tensor._is_zerotensor() &&
          !seen.insert(tensor.storage().unsafeGetStorageImpl()).second)
        mirror.share(tensor.storage(), device);
    });
  }
  for (c10::IValue& result : results) {
    result = map_tensors(result, [&](const at::Tensor& tensor) {
      TORCH_CHECK_NOT_IMPLEMENTED(
          tensor.layout() == at::kStrided && !tensor.is_quantized() && !tensor.is_nested(),
          schema.name(),
          " gives a sparse, quantized or nested tensor, and Vulkan has only plain "
          "strided ones; move its arguments with .cpu()");
      const bool was_on_cpu = std::ranges::any_of(
          on_cpu, [&](const at::Tensor& argument) { return tensor.is_alias_of(argument); });
      return was_on_cpu ? tensor : mirror.on_device(tensor, device);
    });
  }
}

// Another library's operator that has no gradient of its own gets that of the calls in its kernel.
// Those see only the CPU's copies, so autograd has to see the copying too.
bool run_in_sight_of_autograd(const c10::OperatorHandle& op, c10::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  if (!at::GradMode::is_enabled() || op.operator_name().getNamespace() == "aten" ||
      c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradOther) || is_collective(op))
    return false;
  const Values arguments = std::span(stack).last(schema.arguments().size());
  std::optional<c10::Device> device;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      if (tensor.is_vulkan() && tensor.requires_grad()) device = tensor.device();
    });
  }
  if (!device) return false;
  TORCH_CHECK_NOT_IMPLEMENTED(
      !schema.hasAnyAliasInfo(), schema.name(),
      " writes to or views a Vulkan tensor, and has no gradient of its own; "
      "register one, or call it under torch.no_grad()");
  start_trip(schema.name(), [&] {
    for (c10::IValue& argument : arguments)
      argument = map_tensors(argument, [](const at::Tensor& tensor) { return tensor.cpu(); });
  });
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &stack);
  for (c10::IValue& result : std::span(stack).last(schema.returns().size()))
    result = map_tensors(result, [&](const at::Tensor& tensor) { return tensor.to(*device); });
  return true;
}

}  // namespace

bool write_value_to_cpu(const c10::OperatorHandle& op, c10::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  const Values arguments = std::span(stack).last(schema.arguments().size());
  auto index = schema.argumentIndexWithName("value");
  if (!index) index = schema.argumentIndexWithName("values");
  if (!index || op.operator_name().getNamespace() != "aten" || !arguments.front().isTensor() ||
      !arguments.front().toTensor().is_cpu() || !arguments[*index].isTensor())
    return false;
  const at::Tensor value = arguments[*index].toTensor();
  if (!value.is_vulkan() || value.dim() != 0) return false;
  const at::AutoDispatchBelowADInplaceOrView below;
  arguments[*index] = value.cpu();
  op.callBoxed(stack);
  return true;
}

void on_host(const c10::OperatorHandle& op, c10::Stack* stack) {
  if (write_value_to_cpu(op, *stack) || run_in_sight_of_autograd(op, *stack)) return;
  // Neither autograd nor the CPU's autocast has any business with the copies.
  const at::AutoDispatchBelowADInplaceOrView below;
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  if (is_collective(op)) return communicate_from_host(op, *stack);

  const c10::FunctionSchema& schema = op.schema();
  const Values arguments = std::span(*stack).last(schema.arguments().size());
  std::vector<at::Tensor> on_vulkan;
  std::vector<at::Tensor> on_cpu;
  std::vector<at::Tensor> written;
  for (size_t index = 0; index < arguments.size(); ++index) {
    for_each_tensor(arguments[index], [&](const at::Tensor& tensor) {
      if (!tensor.is_vulkan()) return on_cpu.push_back(tensor);
      on_vulkan.push_back(tensor);
      if (may_write(schema, arguments, index)) written.push_back(tensor);
    });
  }
  if (!on_vulkan.empty()) check_devices(op, arguments, on_vulkan.front().device());
  TORCH_CHECK_NOT_IMPLEMENTED(op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU),
                              schema.name(), " has no Vulkan kernel, and none for the CPU either");

  const c10::Device device = result_device(arguments, on_vulkan);
  vulkan::Mirror mirror({});
  start_trip(schema.name(), [&] { mirror = vulkan::Mirror(on_vulkan); });
  for (c10::IValue& argument : arguments) {
    if (argument.isDevice()) argument = c10::Device(c10::kCPU);
    argument = map_tensors(argument, [&](const at::Tensor& tensor) {
      return tensor.is_vulkan() ? mirror.on_host(tensor) : tensor;
    });
  }
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
  for (const at::Tensor& tensor : written) {
    Tripwire::trip(tensor);
    mirror.write_back(tensor);
  }
  if (device.is_vulkan())
    move_results(schema, std::span(*stack).last(schema.returns().size()), mirror, on_cpu, device);
}

}  // namespace tk
