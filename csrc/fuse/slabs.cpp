// Every member is a tensor with the cluster's dims, the reduced ones last, and of size 1 where it
// is broadcast. Each call is made again on those.

#include "fuse/slabs.h"

#include <ATen/ExpandUtils.h>
#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>
#include <c10/core/CPUAllocator.h>

#include <ranges>

#include "ops/execute.h"
#include "ops/probe.h"

namespace tk {
namespace {

using Values = std::span<at::Tensor>;

bool is_fractional(ScalarType dtype) { return !c10::isIntegralType(dtype, /*includeBool=*/true); }

// Our own, so that nothing that Python owns is touched. It passes for the owner of its memory, or
// a write to it would trip the true owner's tripwires.
at::Tensor tensor_at(const void* address, const Layout& layout) {
  // NOLINTNEXTLINE(*-const-cast): only outputs are written
  c10::DataPtr borrowed(const_cast<void*>(address), c10::kCPU);
  auto tensor = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(c10::Storage::use_byte_size_t(), layout.bytes(), std::move(borrowed),
                   c10::GetCPUAllocator(), /*resizable=*/true),
      keys_for(c10::kCPU), c10::scalarTypeToTypeMeta(layout.dtype));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(layout.sizes, layout.strides);
  return tensor;
}

// One call of a member's operator.
class SlabCall {
 public:
  SlabCall(const Step& step, const Member& member, Values values)
      : call_(*step.call()), schema_(call_.overload->twin.schema()), stack_(step.making.arguments) {
    // ATen would promote integers to what is the default dtype now.
    const bool promotes = call_.default_dtype != c10::get_default_dtype_as_scalartype();
    for (const auto& [argument, source] : member.reads) {
      const Reading& reading = call_.readings[argument];
      at::Tensor value = values[source];
      if (!reading.has_dims) value = value.as_strided({}, {});
      if (reading.conjugated) value = value.conj();
      if (reading.negated) value = value._neg_view();
      if (promotes && is_fractional(reading.dtype) && !is_fractional(value.scalar_type()))
        value = value.to(reading.dtype);
      if (!stack_[argument].isTensor()) operands_.push_back(argument);
      stack_[argument] = std::move(value);
    }
  }

  // `shape` is the slab's, of which the last `reduced` dims make up the call's rows.
  at::Tensor reduce(const DimVector& shape, size_t reduced, const at::Tensor& out) && {
    DimVector flat(shape.begin(), shape.end() - static_cast<int64_t>(reduced));
    DimVector totals = flat;
    totals.resize(shape.size(), 1);
    flat.push_back(-1);
    for (const int operand : operands_)
      stack_[operand] = stack_[operand].toTensor().expand(shape).reshape(flat);
    if (const auto dim = schema_.argumentIndexWithName("dim")) {
      const bool is_list = schema_.arguments()[*dim].type()->str().contains('[');
      stack_[*dim] = is_list ? c10::IValue(std::vector<int64_t>{-1}) : c10::IValue(-1);
    }
    if (reduced > 0 && out.defined() && out.sizes() == shape && out.is_contiguous() &&
        run_into(out.view(flat)))
      return out;
    const at::Tensor result = run();
    return result.reshape(result.numel() == c10::multiply_integers(shape) ? shape : totals);
  }

  // `shape` is the member's. It writes to `out`, if that is defined and it can, and returns that.
  at::Tensor map(const DimVector& shape, const at::Tensor& out) && {
    if (const auto format = schema_.argumentIndexWithName("memory_format")) stack_[*format] = {};
    const Operator& op = *call_.overload->op;
    const ScalarType dtype = call_.results.front().dtype;
    if (operands_.size() == 1 && (op.has(Operator::kCopies) || !op.has(Operator::kOnVulkan))) {
      const at::Tensor& source = stack_[operands_.front()].toTensor();  // of a copy, clone or cast
      if (out.defined()) return out.copy_(source);
      if (source.scalar_type() == dtype && !source.is_conj() && !source.is_neg()) return source;
    }
    const bool needs_padding = call_.depends_on_position && !has_whole_vectors(out);
    if (out.defined() && !needs_padding && fills(out) && run_into(out)) return out;
    if (op.has(Operator::kIgnoresSelf)) {
      stack_.front() = at::empty(op.has(Operator::kFills) ? DimVector{1} : shape, dtype);
    } else if (call_.overload->in_place()) {
      const at::Tensor& self = stack_.front().toTensor();
      stack_.front() = (self.dim() == 0 ? self : self.expand(shape)).clone();
    }
    return needs_padding ? run_padded(shape) : run();
  }

 private:
  bool run_into(const at::Tensor& out) {
    const auto& form = call_.overload->out_twin;
    if (!form || call_.default_dtype != c10::get_default_dtype_as_scalartype()) return false;
    stack_.emplace_back(out);
    form->callBoxed(stack_);
    return true;
  }

  at::Tensor run() {
    call_.overload->call_twin(stack_);
    const at::Tensor result = std::move(stack_.front()).toTensor();
    const ScalarType dtype = call_.results.front().dtype;
    return result.scalar_type() == dtype ? result : result.to(dtype);
  }

  // Whether the operands broadcast to all of `out`.
  [[nodiscard]] bool fills(const at::Tensor& out) const {
    DimVector sizes;
    for (const int operand : operands_)
      sizes = at::infer_size_dimvector(sizes, stack_[operand].toTensor().sizes());
    return sizes == out.sizes() && !call_.overload->op->has(Operator::kIgnoresSelf);
  }

  [[nodiscard]] bool has_whole_vectors(const at::Tensor& out) const {
    const at::Tensor& first = stack_[operands_.front()].toTensor();
    for (int64_t dim = 0; dim < first.dim(); ++dim) {
      if ((!out.defined() || out.stride(dim) == 1) &&
          std::ranges::all_of(operands_, [&](int operand) {
            const at::Tensor& value = stack_[operand].toTensor();
            return value.size(dim) % kVectorLoop == 0 && value.stride(dim) == 1;
          }))
        return true;
    }
    return false;
  }

  // The whole call would have met no scalar code, so neither may this part of it.
  at::Tensor run_padded(const DimVector& shape) {
    const int64_t elements = c10::multiply_integers(shape);
    for (const int operand : operands_) {
      const at::Tensor value = stack_[operand].toTensor();
      const at::Tensor padded = at::zeros({round_up(elements, kVectorLoop)}, value.dtype());
      padded.narrow(0, 0, elements).view(shape).copy_(value);
      stack_[operand] = padded;
    }
    return run().narrow(0, 0, elements).view(shape);
  }

  const Call& call_;
  const c10::FunctionSchema& schema_;
  c10::Stack stack_;
  c10::SmallVector<int, 4> operands_;
};

class Slabs {
 public:
  Slabs(const Cluster& cluster, Steps steps, std::span<const void* const> addresses)
      : cluster_(cluster),
        program_(cluster.program),
        steps_(steps),
        addresses_(addresses),
        shape_(program_.sizes),
        last_use_(cluster.members.size()) {
    for (size_t index = 0; index < cluster.members.size(); ++index) {
      for (const Member::Read& read : cluster.members[index].reads) last_use_[read.member] = index;
    }
    for (const Output& output : cluster.outputs) {
      last_use_[output.member] = cluster.members.size();
      updates_ |= steps[output.buffer % steps.size()]->is_update();
    }

    // A slab is whole in the reduced dims, and in the fastest of the others.
    const DimOrder order = order_of(program_, program_.main_operand());
    int64_t room = std::max<int64_t>(kSlabElements / program_.reduced_numel(), 1);
    for (const size_t dim : select(program_, order, /*reduced=*/false)) {
      shape_[dim] = std::min(shape_[dim], room);
      room = std::max<int64_t>(room / program_.sizes[dim], 1);
    }
    for (const bool reduced : {false, true}) {
      const DimOrder dims = select(program_, order, reduced);
      order_.append(dims.rbegin(), dims.rend());
    }
  }

  void run() const {
    int64_t slabs = 1;
    for (const size_t dim : order_) slabs *= ceil_div(program_.sizes[dim], shape_[dim]);
    at::parallel_for(0, slabs, 1, [&](int64_t begin, int64_t end) {
      const BareDispatch bare;
      std::vector<at::Tensor> values(cluster_.members.size());
      for (int64_t slab = begin; slab < end; ++slab) run_slab(slab, values);
    });
  }

 private:
  // A slab's first index and its extent, along each dim of the program.
  struct Slab {
    DimVector starts;
    DimVector sizes;
  };

  // It has a first dim of size 1, so that it has dims even if the cluster has none.
  [[nodiscard]] DimVector shape_of(const Slab& slab, const Place* place) const {
    DimVector shape{1};
    for (const size_t dim : order_)
      shape.push_back(place == nullptr || place->strides[dim] != 0 ? slab.sizes[dim] : 1);
    return shape;
  }

  [[nodiscard]] at::Tensor part(const Slab& slab, int buffer, const Place& place) const {
    Layout layout{steps_[buffer % steps_.size()]->layout.dtype, shape_of(slab, &place), {0}};
    const char* address = static_cast<const char*>(addresses_[buffer]) + place.start;
    for (const size_t dim : order_) {
      address += slab.starts[dim] * place.strides[dim];
      layout.strides.push_back(place.strides[dim] / element_size(layout.dtype));
    }
    return tensor_at(address, layout);
  }

  [[nodiscard]] at::Tensor value_of(const Slab& slab, const Member& member, Values values,
                                    const at::Tensor& out) const {
    if (member.loaded) return part(slab, member.step, member.place);
    const Step& step = *steps_[member.step];
    at::Tensor value;
    if (step.call() == nullptr) {
      value = at::zeros({}, step.layout.dtype);
    } else if (!step.call()->overload->op->has(Operator::kMixes)) {
      value = SlabCall(step, member, values).map(shape_of(slab, &member.place), out);
    } else if (step.call()->program().reduced_numel() > 1) {
      value = SlabCall(step, member, values)
                  .reduce(shape_of(slab, nullptr), program_.reduced.count(), out);
    } else {
      value = SlabCall(step, member, values).reduce(shape_of(slab, &member.place), 0, out);
    }
    const size_t rank = order_.size() + 1;
    return std::cmp_equal(value.dim(), rank) ? value : value.view(DimVector(rank, 1));
  }

  void run_slab(int64_t number, Values values) const {
    Slab slab{DimVector(shape_.size()), shape_};
    for (const size_t dim : order_ | std::views::reverse) {
      const int64_t count = ceil_div(program_.sizes[dim], shape_[dim]);
      slab.starts[dim] = number % count * shape_[dim];
      slab.sizes[dim] = std::min(shape_[dim], program_.sizes[dim] - slab.starts[dim]);
      number /= count;
    }
    c10::SmallVector<at::Tensor, 2> outs;
    for (const Output& output : cluster_.outputs)
      outs.push_back(part(slab, output.buffer, output.place));
    const at::Tensor none;
    for (size_t index = 0; index < values.size(); ++index) {
      const Member& member = cluster_.members[index];
      const auto* const output = std::ranges::find(cluster_.outputs, index, &Output::member);
      const bool is_direct = output != cluster_.outputs.end() && !updates_;
      values[index] = value_of(slab, member, values,
                               is_direct ? outs[output - cluster_.outputs.begin()] : none);
      for (const Member::Read& read : member.reads) {
        if (last_use_[read.member] == index) values[read.member].reset();
      }
    }
    // A plain copy is still its source, which an update may be about to overwrite.
    for (const Output& output : cluster_.outputs) {
      at::Tensor& value = values[output.member];
      if (updates_ && value.storage().data_ptr().get_context() == nullptr) value = value.clone();
    }
    for (size_t output = 0; output < outs.size(); ++output)
      outs[output].copy_(values[cluster_.outputs[output].member]);
    std::ranges::fill(values, none);
  }

  const Cluster& cluster_;
  const Program& program_;
  Steps steps_;
  std::span<const void* const> addresses_;
  DimVector shape_;
  DimOrder order_;  // slowest first, and the reduced dims last
  std::vector<size_t> last_use_;
  bool updates_ = false;  // so no output may be written before all is read
};

}  // namespace

void run_in_slabs(const Cluster& cluster, Steps steps, std::span<const void* const> addresses) {
  Slabs(cluster, steps, addresses).run();
}

}  // namespace tk
