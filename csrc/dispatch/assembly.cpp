#include "dispatch/assembly.h"

#include <ATen/Context.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/strides.h>

#include "dispatch/fusion_scope.h"
#include "dispatch/gain.h"
#include "dispatch/run.h"
#include "fuse/deferred.h"
#include "fuse/slabs.h"
#include "ops/numbers.h"
#include "ops/tensors_in.h"

namespace tk {
namespace {

// As many as a cluster is cut into. Beyond them CUDA's own `cat` saves too many launches.
constexpr size_t kMaxParts = 8;

// With more terms of a slow dim than this, a slab has too few columns to stream.
constexpr int64_t kLongSlowRow = 1024;
// With this many it has hundreds.
constexpr int64_t kShortStretch = 128;
// With fewer, the first stage writes nearly as much as the terms would take.
constexpr int64_t kLeastStretch = 4;

}  // namespace

bool view_pending(const c10::OperatorHandle& op, c10::DispatchKeySet keys, c10::Stack& stack) {
  const at::Tensor base = std::span(stack).last(op.schema().arguments().size()).front().toTensor();
  if (!is_pending(storage_of(base)) || base._fw_grad(/*level=*/0).defined()) return false;
  const FusionPause pause;
  const Viewing viewing(storage_of(base));
  op.redispatchBoxed(keys, &stack);
  for_each_tensor(stack.back(), make_wait);
  return true;
}

bool make_blank(const c10::OperatorHandle& op, Recording& recording, c10::Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  const ArgumentList arguments = std::span(stack).last(schema.arguments().size());
  const auto option = [&](std::string_view name) {
    const auto index = schema.argumentIndexWithName(name);
    return index ? arguments[*index] : c10::IValue();
  };
  c10::Device device = option("device").toOptional<c10::Device>().value_or(c10::kCPU);
  Layout layout{
      option("dtype").toOptional<ScalarType>().value_or(c10::get_default_dtype_as_scalartype())};
  const bool is_usual =
      (device.is_cpu() || has_kernels(device)) && is_computable(layout.dtype) &&
      option("layout").toOptional<c10::Layout>().value_or(c10::kStrided) == c10::kStrided &&
      !option("pin_memory").toOptional<bool>().value_or(false) &&
      option("memory_format").toOptional<c10::MemoryFormat>().value_or({}) ==
          c10::MemoryFormat::Contiguous &&
      arguments.front().isIntList() && !at::globalContext().deterministicAlgorithms();
  if (!is_usual) return false;
  layout.sizes = arguments.front().toDimVector();
  if (std::ranges::any_of(layout.sizes, [](int64_t size) { return size <= 0; })) return false;
  at::detail::computeStorageNbytesContiguous(layout.sizes,
                                             element_size(layout.dtype));  // may raise
  const c10::IValue strides = option("stride");
  layout.strides = strides.isNone() ? c10::contiguous_strides(layout.sizes) : strides.toDimVector();
  if (layout.strides.size() != layout.sizes.size() || !nests(layout) || !layout.is_dense() ||
      std::ranges::any_of(layout.strides, [](int64_t stride) { return stride < 0; }) ||
      !may_gain(recording, device, layout.bytes()))
    return false;
  if (device.is_cpu()) {
    device = c10::kCPU;
  } else if (!device.has_index()) {
    device = c10::impl::getDeviceGuardImpl(device.type())->getDevice();
  }
  at::Tensor blank = recording.blank(layout, device);
  torch::jit::drop(stack, arguments.size());
  stack.emplace_back(std::move(blank));
  return true;
}

bool join_parts(const Call& call, Recording& recording, c10::Stack& stack) {
  if (call.overload->has_out()) return false;
  const ArgumentList arguments = call.overload->arguments(stack);
  const std::vector<at::Tensor> parts = arguments[0].toTensorVector();
  const Result& result = call.results.front();
  const Layout layout{result.dtype, result.sizes, result.strides};
  const auto waits = [](const at::Tensor& part) { return is_pending(storage_of(part)); };
  const auto is_alike = [&](const at::Tensor& part) { return part.sizes() == parts[0].sizes(); };
  if (parts.size() > kMaxParts || layout.numel() == 0 ||
      (call.device.is_cuda() && std::ranges::none_of(parts, waits) &&
       !std::ranges::all_of(parts, is_alike)))
    return false;

  static const Overload& copy =
      *overload_of(c10::Dispatcher::singleton().findSchemaOrThrow("aten::copy_", ""));
  const int64_t dim = c10::maybe_wrap_dim(arguments[1].toInt(), std::ssize(layout.sizes));
  at::Tensor whole = recording.blank(layout, call.device);
  int64_t start = 0;
  for (const at::Tensor& part : parts) {
    if (part.numel() == 0) continue;
    at::Tensor slice =
        make_deferred({layout.dtype, DimVector(part.sizes()), layout.strides}, storage_of(whole));
    slice.unsafeGetTensorImpl()->set_storage_offset(start * layout.strides[dim]);
    c10::Stack copying{std::move(slice), part, false};
    std::shared_ptr<Call> described = describe_stack(copy, copying);
    described->raise_any_error();
    run(std::move(described), copying);
    start += part.size(dim);
  }
  torch::jit::drop(stack, arguments.size());
  stack.emplace_back(std::move(whole));
  return true;
}

bool sum_in_stages(const Call& call, c10::Stack& stack) {
  const Overload& overload = *call.overload;
  if (!call.device.is_cpu() || overload.name != "sum" || overload.has_out()) return false;
  const at::Tensor terms = overload.arguments(stack).front().toTensor();
  const Program& program = call.program();
  if (!is_pending(storage_of(terms)) || terms.scalar_type() != call.results.front().dtype ||
      wide(terms.scalar_type()) != terms.scalar_type() || program.reduced_numel() <= kLongSlowRow)
    return false;
  const DimOrder order = reading_order(program);
  const size_t dim = select(program, order, /*reduced=*/true).front();
  const bool is_fastest = dim == order.front();
  if (is_fastest && program.reduced_numel() <= kSlabElements) return false;
  int64_t stretch = std::min(program.sizes[dim], is_fastest ? kSlabElements : kShortStretch);
  while (program.sizes[dim] % stretch != 0) --stretch;
  if (stretch < kLeastStretch || stretch == program.reduced_numel()) return false;
  const auto along = static_cast<int64_t>(dim);
  at::Tensor sums =
      terms.unflatten(along, {-1, stretch}).sum(along + 1, false, terms.scalar_type());
  overload.arguments(stack).front() = std::move(sums);
  overload.call_twin(stack);
  return true;
}

}  // namespace tk
