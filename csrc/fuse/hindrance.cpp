#include "fuse/hindrance.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/Parallel.h>

#include "engine/space.h"
#include "fuse/layout.h"
#include "fuse/slabs.h"
#include "ops/probe.h"

namespace tk {
namespace {

// A cluster's dims are its result's and its sum's, and what refining adds.
constexpr size_t kMaxFusedRank = 12;

// Of the dims that are not reduced, a slab should have a cache line's worth.
constexpr int64_t kMinSlabColumns = 16;

// Some operators let a ZeroTensor or a named one through, and give their result its kind.
bool is_plain(const at::Tensor& tensor) {
  using enum c10::DispatchKey;
  static constexpr c10::DispatchKeySet kPlain =
      c10::DispatchKeySet{Dense, Vulkan, Conjugate, Negative} | c10::autocast_dispatch_keyset |
      c10::autograd_dispatch_keyset_with_ADInplaceOrView;
  return tensor.numel() > 0 && (tensor.key_set() - kPlain).highestFunctionalityKey() == Undefined;
}

// PyTorch refuses some overlaps, and the kernels' own path knows which.
bool overlaps_self(const Call& call, ArgumentList arguments) {
  const at::Tensor& self = arguments.front().toTensor();
  return std::ranges::any_of(arguments.subspan(1), [&](const c10::IValue& argument) {
    if (!is_operand(argument, call.device)) return false;
    const at::Tensor& other = argument.toTensor();
    return storage_of(other).is_alias_of(storage_of(self)) &&
           (call.overload->op->has(Operator::kMixes) || offset_of(other) != offset_of(self) ||
            Layout::of(other) != Layout::of(self));
  });
}

bool is_inexact(ScalarType dtype) {
  return c10::isFloatingType(dtype) || c10::isComplexType(dtype);
}

// Whether an operand or an option can be made to tell ATen the dtype that the call computes in.
bool can_pin_dtype(const Call& call, ArgumentList arguments) {
  const auto option = call.overload->twin.schema().argumentIndexWithName("dtype");
  return !is_inexact(call.results.front().dtype) || (option && !arguments[*option].isNone()) ||
         std::ranges::any_of(call.readings, is_inexact, &Reading::dtype) ||
         std::ranges::any_of(arguments, [&](const c10::IValue& argument) {
           return is_operand(argument, call.device) &&
                  is_inexact(argument.toTensor().scalar_type());
         });
}

// The CPU casts an expanded operand to a dense one, whose strides then help to decide the result's.
bool casts_expanded_operand(const Call& call, ArgumentList arguments) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (call.readings[index].dtype == ScalarType::Undefined) continue;
    const at::Tensor& operand = arguments[index].toTensor();
    if (operand.scalar_type() != call.readings[index].dtype &&
        at::has_internal_overlap(operand) == at::MemOverlap::Yes)
      return true;
  }
  return false;
}

// Meanings follow CUDA, and the CPU refuses some dtypes and numbers that it takes.
bool kernel_accepts(const Call& call, ArgumentList arguments) {
  try {
    return probe(call, arguments) == call.results.front().dtype;
  } catch (const std::exception&) {
    return false;
  }
}

// Whether each operand is simply broadcast, so that the call can be made on tensors of other
// shapes.
bool reads_plainly(const Call& call, ArgumentList arguments) {
  const Program& program = call.program();
  for (size_t index = 0; index < arguments.size(); ++index) {
    const bool is_ignored = index == 0 && call.overload->op->has(Operator::kIgnoresSelf);
    if (is_operand(arguments[index], call.device) && !is_ignored &&
        call.readings[index].dtype == ScalarType::Undefined)
      return false;
  }
  return std::ranges::all_of(program.nodes, [&](const Node& node) {
    if (node.kind != Node::Kind::kInput) return node.kind != Node::Kind::kPosition;
    const at::Tensor& operand = arguments[node.operand.buffer].toTensor();
    if (node.operand.offset != 0 || !at::is_expandable_to(operand.sizes(), program.sizes))
      return false;
    const size_t missing = program.sizes.size() - operand.dim();
    for (int64_t dim = 0; dim < operand.dim(); ++dim) {
      if (operand.size(dim) > 1 &&
          node.operand.strides[missing + dim] != operand.stride(dim) * operand.element_size())
        return false;
    }
    return true;
  });
}

bool rows_fit_slabs(const Call& call) {
  const Program& program = call.program();
  if (!call.overload->op->has(Operator::kMixes)) return true;
  const bool per_row = program.per_row(program.nodes[*call.results.front().output]);
  if (!call.overload->twin.schema().argumentIndexWithName("dim") &&
      (program.find(Node::Kind::kInput).size() > 1 || !call.results.front().sizes.empty()))
    return false;
  if (program.reduced_numel() == 1) return true;
  const bool is_fastest = program.reduced[reading_order(program).front()];
  return (is_fastest || per_row) &&
         program.reduced_numel() * (is_fastest ? 1 : kMinSlabColumns) <= kSlabElements;
}

// Whether ATen's kernel, given the whole call, takes each stretch of it in vectors alone. gelu
// chooses between libraries by the layout, and logit has loops of its own.
bool has_whole_vectors(const Call& call) {
  const Program& program = call.program();
  const std::string_view name = call.overload->op->name;
  if (name.contains("gelu") || name.contains("logit") || program.computes_with_complex())
    return false;
  const Dim inner = make_space(program, order_of(program, program.main_operand())).front();
  const auto operands = program.operands();
  for (size_t index = 0; index < operands.size(); ++index) {
    if (operands[index]->dtype != call.results.front().dtype ||
        inner.strides[index] != element_size(operands[index]->dtype))
      return false;
  }
  return inner.size % kVectorLoop == 0;
}

// And whether each thread's share is such a stretch.
bool has_whole_shares(const Call& call) {
  const int64_t elements = call.program().numel();
  const int64_t shares =
      at::in_parallel_region()
          ? 1
          : std::min<int64_t>(at::get_num_threads(), ceil_div(elements, kSlabElements));
  return ceil_div(elements, shares) % kVectorLoop == 0;
}

// Whether ATen's CPU kernel is sure to give the call's result at any later time, slab by slab: it
// raises nothing, whatever the values, and can be kept from following the default dtype.
bool can_run_later(Call& call, ArgumentList arguments) {
  if (!call.can_run_later) {
    call.can_run_later.emplace(
        call.results.size() == 1 && !call.may_raise && reads_plainly(call, arguments) &&
        rows_fit_slabs(call) && (!call.depends_on_position || has_whole_vectors(call)) &&
        can_pin_dtype(call, arguments) && !casts_expanded_operand(call, arguments) &&
        kernel_accepts(call, arguments));
  }
  return *call.can_run_later && (!call.depends_on_position || has_whole_shares(call));
}

}  // namespace

std::string_view hindrance(Call& call, ArgumentList arguments, const Backend* backend) {
  const Overload& overload = *call.overload;
  if (overload.has_out() || !call.updated.empty()) return "writes to a tensor";
  if (!call.splices) return "lays out its own work";
  if (call.program().sizes.size() > kMaxFusedRank) return "has too many dims";
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor() && argument.toTensor().defined() && !is_plain(argument.toTensor()))
      return "has an empty or special tensor";
  }
  if (call.program().numel() == 0 || !call.program().has(Node::Kind::kOutput))
    return "has an empty or special tensor";
  if (overload.in_place()) {
    const at::Tensor& self = arguments.front().toTensor();
    if (self.is_conj() || self.is_neg() || self.device() != call.device ||
        overlaps_self(call, arguments))
      return "writes to a tensor";
  } else if (overload.op->has(Operator::kCopies) &&
             !Layout{call.results[0].dtype, call.results[0].sizes, call.results[0].strides}
                  .is_dense()) {
    return "lays out its own work";
  }
  const bool is_sure =
      backend != nullptr ? call.can_run_on(*backend) : can_run_later(call, arguments);
  return is_sure ? "" : "must run when it is called";
}

}  // namespace tk
