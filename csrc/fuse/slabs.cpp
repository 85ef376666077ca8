#include "fuse/slabs.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/Parallel.h>

#include "engine/space.h"
#include "ops/execute.h"
#include "ops/probe.h"

namespace tk {
namespace {

// A few float slabs of this size fit in a core's L2 cache, and each outweighs the cost of a call.
constexpr int64_t kSlabElements = 1 << 16;

// A tensor of our own over a step's memory, so that nothing that Python owns is touched.
at::Tensor tensor_of(const Step& step) {
  const Layout layout = step.layout();
  // NOLINTNEXTLINE(*-const-cast): only outputs are written
  c10::DataPtr borrowed(const_cast<void*>(step.address()), c10::kCPU);
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(c10::Storage::use_byte_size_t(), layout.bytes(), std::move(borrowed)),
      keys_for(c10::kCPU), c10::scalarTypeToTypeMeta(layout.dtype));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(layout.sizes, layout.strides);
  tensor._set_conj(layout.conjugated);
  tensor._set_neg(layout.negated);
  return tensor;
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

// A slab's extent along each dim of the program: whole in the reduced and the fastest dims.
DimVector slab_shape(const Program& program) {
  DimVector shape = program.sizes;
  int64_t room = std::max<int64_t>(kSlabElements / program.reduced_numel(), 1);
  const DimOrder order =
      order_of(program, program.nodes[program.find(Node::Kind::kOutput).front()]);
  for (const size_t dim : select(program, order, /*reduced=*/false)) {
    shape[dim] = ceil_div(shape[dim], ceil_div(shape[dim], room));
    room = std::max<int64_t>(room / program.sizes[dim], 1);
  }
  return shape;
}

class Slabs {
 public:
  Slabs(const Cluster& cluster, std::span<const Step> steps)
      : cluster_(cluster),
        steps_(steps),
        shape_(cluster.program.sizes),
        last_use_(cluster.members.size()) {
    size_t calls = 0;
    for (size_t index = 0; index < cluster.members.size(); ++index) {
      const Member& member = cluster.members[index];
      calls += member.loaded ? 0 : 1;
      whole_.push_back(member.loaded ? tensor_of(steps[member.step]) : at::Tensor());
      for (const int source : member.sources) {
        if (source != Step::kNoSource) last_use_[source] = index;
      }
    }
    if (calls > 1) shape_ = slab_shape(cluster.program);
  }

  void run() {
    int64_t slabs = 1;
    for (size_t dim = 0; dim < shape_.size(); ++dim)
      slabs *= ceil_div(cluster_.program.sizes[dim], shape_[dim]);
    if (slabs == 1) return run_slab(0, /*only=*/true);
    for (const int output : cluster_.outputs) allocate(output);
    at::parallel_for(0, slabs, 1, [&](int64_t begin, int64_t end) {
      const BareDispatch bare;
      for (int64_t slab = begin; slab < end; ++slab) run_slab(slab, /*only=*/false);
    });
  }

 private:
  void allocate(size_t member) {
    const Step& step = steps_[cluster_.members[member].step];
    step.allocate();
    whole_[member] = tensor_of(step);
  }

  [[nodiscard]] at::Tensor part(size_t member, const DimVector& starts) const {
    const at::Tensor& whole = whole_[member];
    const Axes& axes = cluster_.members[member].axes;
    DimVector sizes(whole.sizes());
    int64_t offset = whole.storage_offset();
    for (size_t dim = 0; dim < axes.size(); ++dim) {
      if (axes[dim] == kNoAxis) continue;
      sizes[dim] = std::min(shape_[axes[dim]], sizes[dim] - starts[axes[dim]]);
      offset += starts[axes[dim]] * whole.strides()[dim];
    }
    return whole.as_strided(sizes, whole.strides(), offset);
  }

  [[nodiscard]] at::Tensor call(const Member& member, std::span<const at::Tensor> values) const {
    const Step& step = steps_[member.step];
    const Call& call = *step.call;
    // ATen would promote integers to what is the default dtype now.
    const bool promotes = call.default_dtype != c10::get_default_dtype_as_scalartype();
    c10::Stack stack = step.arguments;
    for (size_t argument = 0; argument < stack.size(); ++argument) {
      if (member.sources[argument] == Step::kNoSource) continue;
      const at::Tensor& value = values[member.sources[argument]];
      const ScalarType wanted = call.readings[argument].dtype;
      stack[argument] = promotes && is_inexact(wanted) && !is_inexact(value.scalar_type())
                            ? value.to(wanted)
                            : value;
    }
    if (call.overload->in_place()) stack.front() = stack.front().toTensor().clone();
    call.overload->call_twin(stack);
    const at::Tensor result = std::move(stack.front()).toTensor();
    return result.scalar_type() == step.result().dtype ? result : result.to(step.result().dtype);
  }

  // The only slab's result can hand over its memory, rather than be copied.
  [[nodiscard]] bool adopt(size_t member, const at::Tensor& value) const {
    const Step& step = steps_[cluster_.members[member].step];
    if (value.strides() != step.result().strides || value.storage_offset() != 0 ||
        !value.storage().resizable() || value.storage().nbytes() < step.storage.nbytes() ||
        value.storage().use_count() > 1 || value.use_count() > 1)
      return false;
    step.storage.set_data_ptr_noswap(
        value.storage().set_data_ptr(c10::DataPtr(value.storage().mutable_data(), c10::kCPU)));
    return true;
  }

  void run_slab(int64_t slab, bool only) {
    DimVector starts(shape_.size());
    for (size_t dim = shape_.size(); dim-- > 0;) {
      const int64_t count = ceil_div(cluster_.program.sizes[dim], shape_[dim]);
      starts[dim] = slab % count * shape_[dim];
      slab /= count;
    }
    std::vector<at::Tensor> values(cluster_.members.size());
    for (size_t index = 0; index < values.size(); ++index) {
      const Member& member = cluster_.members[index];
      values[index] = !member.loaded ? call(member, values)
                      : only         ? whole_[index]
                                     : part(index, starts);
      if (std::ranges::find(cluster_.outputs, index) != cluster_.outputs.end() &&
          !(only && adopt(index, values[index]))) {
        if (only) allocate(index);
        part(index, starts).copy_(values[index]);
      }
      for (const int source : member.sources) {
        if (source != Step::kNoSource && last_use_[source] == index) values[source].reset();
      }
    }
  }

  const Cluster& cluster_;
  std::span<const Step> steps_;
  DimVector shape_;
  std::vector<size_t> last_use_;
  std::vector<at::Tensor> whole_;  // of the members that are in memory
};

}  // namespace

bool fits_slabs(const Call& call) {
  if (!call.device.is_cpu()) return true;
  const Program& program = call.program();
  if (call.depends_on_position || program.has(Node::Kind::kPosition)) return false;
  if (program.reduced_numel() == 1) return true;
  const DimOrder order = order_of(program, *program.operands()[program.largest_input()]);
  return program.reduced[order.front()] && program.reduced_numel() <= kSlabElements;
}

bool can_run_later(Call& call, ArgumentList arguments) {
  if (!call.can_run_later) {
    call.can_run_later.emplace(
        call.results.size() == 1 && !call.may_raise && can_pin_dtype(call, arguments) &&
        !casts_expanded_operand(call, arguments) && kernel_accepts(call, arguments));
  }
  return *call.can_run_later;
}

void run_in_slabs(const Cluster& cluster, std::span<const Step> steps) {
  const BareDispatch bare;
  Slabs(cluster, steps).run();
}

}  // namespace tk
