// The half of Formula that lays programs over memory: spaces, reads, results and writes.

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <c10/util/accumulate.h>
#include <c10/util/strides.h>

#include <limits>

#include "ops/formula.h"
#include "ops/layout.h"

namespace tk {
namespace {

using Kind = Node::Kind;

}  // namespace

Program& Formula::program() {
  if (call_.programs.empty()) {
    DimVector sizes;
    for (int argument = 0; argument < std::ssize(arguments_); ++argument) {
      if (arguments_[argument].isTensor() && has(argument) && !call_.overload->is_out(argument))
        sizes = at::infer_size_dimvector(sizes, tensor(argument).sizes());
    }
    walk(sizes);
  }
  return call_.programs.back();
}

void Formula::walk(c10::IntArrayRef sizes, DimMask reduced) {
  check(reduced.none() || sizes.size() <= kMaxRank, "only tensors with up to ", kMaxRank,
        " dims are supported");
  Program begun{.sizes = DimVector(sizes), .reduced = reduced};
  begun.nodes.reserve(8);
  // Empty rows still have totals, so they are walked as if they had one term, which is never read.
  row_length_ = begun.reduced_numel();
  for (size_t dim = 0; dim < sizes.size() && row_length_ == 0; ++dim) {
    if (reduced[dim]) begun.sizes[dim] = 1;
  }
  call_.programs.push_back(std::move(begun));
}

View Formula::view(int argument) const {
  check_device(tensor(argument));
  return {argument, tensor(argument)};
}

View Formula::view(int argument, size_t item) const {
  size_t buffer = arguments_.size() + call_.results.size() + item;
  for (const c10::IValue& earlier : arguments_.first(argument))
    buffer += holds_tensors(earlier) ? earlier.toListRef().size() : 0;
  check_device(items(argument)[item].toTensor());
  return {static_cast<int>(buffer), items(argument)[item].toTensor()};
}

Operand Formula::operand_of(const View& view) {
  const DimVector& sizes = program().sizes;
  TORCH_INTERNAL_ASSERT(view.sizes.size() <= sizes.size(), "a view has more dims than its program");
  Operand operand{.buffer = view.buffer,
                  .misalignment = view.misalignment,
                  .offset = view.offset,
                  .strides = DimVector(sizes.size())};
  const size_t missing = sizes.size() - view.sizes.size();
  for (size_t dim = 0; dim < view.sizes.size(); ++dim) {
    if (view.sizes[dim] == 1) continue;
    TORCH_INTERNAL_ASSERT(view.sizes[dim] == sizes[missing + dim] || row_length_ == 0, "a view of ",
                          c10::IntArrayRef(view.sizes), " in a walk of ", c10::IntArrayRef(sizes));
    operand.strides[missing + dim] = view.strides[dim] * element_size(view.dtype);
  }
  return operand;
}

Value Formula::resolve(Value value, const View& view) {
  if (view.conjugated) value = apply("conj", dtype(value), {value});
  return view.negated ? apply("neg", dtype(value), {value}) : value;
}

Value Formula::read(int argument, ScalarType dtype) {
  if (!is_number(argument)) return read(view(argument), dtype);
  read_number_ = true;
  return scalar(argument, dtype);
}

Value Formula::read_wide(int argument, ScalarType dtype) {
  return read(argument, is_number(argument) ? wide(dtype) : dtype);
}

Value Formula::read(const View& view, ScalarType dtype) {
  Operand operand = operand_of(view);
  call_.splices &= is_argument(view);
  if (is_argument(view) && !call_.contracts) {
    Reading& reading = call_.readings[view.buffer];
    if (reading.dtype == ScalarType::Undefined) {
      tensors_read_.push_back(&tensor(view.buffer));
      reading = {dtype, tensor(view.buffer).dim() > 0, view.conjugated, view.negated};
    }
  }
  if (view.is_zero || (row_length_ == 0 && view.numel() == 0)) return constant(0, dtype);
  const Value loaded =
      add({.kind = Kind::kInput, .dtype = view.dtype, .operand = std::move(operand)});
  return cast(resolve(loaded, view), dtype);
}

Value Formula::index(c10::IntArrayRef strides, ScalarType dtype, int64_t start) {
  TORCH_INTERNAL_ASSERT(strides.size() == program().sizes.size() &&
                        (dtype == at::kInt || dtype == at::kLong));
  return add({.kind = Kind::kPosition,
              .dtype = dtype,
              .operand = {.buffer = kNoMemory, .offset = start, .strides = DimVector(strides)}});
}

Value Formula::index_along(int64_t dim, ScalarType dtype) {
  DimVector strides(program().sizes.size());
  strides[dim] = 1;
  return index(strides, dtype);
}

ScalarType Formula::step_dtype(const View& table) {
  return table.bytes() <= std::numeric_limits<int32_t>::max() ? at::kInt : at::kLong;
}

c10::SmallVector<int, 3> Formula::address(const View& table, const View& start, Value steps) {
  call_.splices &= call_.contracts && is_argument(table);
  Operand operand = operand_of(start);
  operand.reach = table.offset + table.bytes() - start.offset;
  const Value position =
      add({.kind = Kind::kPosition, .dtype = at::kLong, .operand = std::move(operand)});
  return {static_cast<int>(position), static_cast<int>(cast(steps, step_dtype(table)))};
}

Value Formula::load(const View& table, const View& start, Value steps,
                    std::optional<Value> condition) {
  if (table.is_zero || table.numel() == 0) return constant(0, table.dtype);
  Node loaded{.kind = Kind::kLoad, .dtype = table.dtype, .arguments = address(table, start, steps)};
  if (condition) loaded.arguments.push_back(static_cast<int>(cast(*condition, at::kBool)));
  return resolve(add(std::move(loaded)), table);
}

void Formula::store(const View& table, const View& start, Value steps, Value value,
                    Value condition) {
  note_written(table);
  if (table.numel() == 0) return;
  Node stored{
      .kind = Kind::kStore, .dtype = table.dtype, .arguments = address(table, start, steps)};
  stored.arguments.push_back(static_cast<int>(resolve(cast(value, table.dtype), table)));
  stored.arguments.push_back(static_cast<int>(cast(condition, at::kBool)));
  add(std::move(stored));
}

Value Formula::checked(Value value, Value condition, const Complaint& complaint) {
  const Fault fault = fault_for(call_.overload->name, complaint, dtype(value));
  may_raise();
  call_.splices = false;
  const Value record = add({.kind = Kind::kPosition,
                            .dtype = at::kLong,
                            .operand = {.buffer = kFaultRecord,
                                        .strides = DimVector(program().sizes.size()),
                                        .reach = sizeof(Fault)}});
  Node check{.kind = Kind::kCheck, .dtype = dtype(value)};
  for (const Value argument : {record, value, cast(condition, at::kBool),
                               constant(fault.detail, at::kInt), constant(fault.tag, at::kInt)})
    check.arguments.push_back(static_cast<int>(argument));
  return add(std::move(check));
}

View Formula::result(int number, ScalarType dtype, c10::IntArrayRef sizes) {
  return result(number, dtype, sizes, c10::contiguous_strides(sizes));
}

View Formula::result(int number, ScalarType dtype, c10::IntArrayRef sizes,
                     c10::IntArrayRef strides) {
  const int buffer = static_cast<int>(arguments_.size()) + number;
  Result& result = call_.results[number];
  result = {.dtype = dtype, .sizes = DimVector(sizes), .strides = DimVector(strides)};
  if (call_.overload->written < 0) return {buffer, dtype, sizes, strides};

  const at::Tensor& written = tensor(call_.overload->written + number);
  check_device(written);
  check(!written._is_zerotensor(), "ZeroTensors are immutable; write to a clone()");
  result.dtype = written.scalar_type();
  check(out_dtype_ != OutDtype::kSame || dtype == result.dtype, "expected an output of dtype ",
        dtype, ", but got ", result.dtype);
  check(out_dtype_ == OutDtype::kAny || c10::canCast(dtype, result.dtype), "result type ", dtype,
        " can't be cast to the desired output type ", result.dtype);
  if (!call_.overload->op->has(Operator::kFills)) at::assert_no_internal_overlap(written);
  result.resizes = written.sizes() != sizes;
  check(!result.resizes || call_.overload->has_out(), "output with shape ", written.sizes(),
        " doesn't match the broadcast shape ", sizes);
  if (result.resizes) return {buffer, result.dtype, sizes, strides};
  result.strides = DimVector(written.strides());
  return {buffer, written};
}

View Formula::temporary(ScalarType dtype, c10::IntArrayRef sizes) {
  View view(kScratch, dtype, sizes, c10::contiguous_strides(sizes));
  view.offset = call_.scratch_bytes;
  call_.scratch_bytes += round_up(view.bytes(), kVectorBytes);
  return view;
}

void Formula::note_written(const View& view) {
  int argument = view.buffer;
  if (argument >= std::ssize(arguments_)) {
    // A result, or an item of a list, which counts as the whole list.
    int64_t item = argument - std::ssize(arguments_) - result_count();
    for (argument = -1; item >= 0;) {
      if (holds_tensors(arguments_[++argument])) item -= std::ssize(items(argument));
    }
  }
  if (argument < 0) return;
  check(!view.is_zero, "ZeroTensors are immutable; write to a clone()");
  if (std::ranges::find(call_.updated, argument) == call_.updated.end())
    call_.updated.push_back(argument);
}

void Formula::write(const View& view, Value value) {
  note_written(view);
  Operand operand = operand_of(view);
  const int number = view.buffer - static_cast<int>(arguments_.size());
  Result* const result = number >= 0 && number < result_count() ? &call_.results[number] : nullptr;
  call_.splices &=
      result != nullptr && !result->output && view.numel() == c10::multiply_integers(result->sizes);
  if (row_length_ == 0 && view.numel() == 0) return;
  const Value stored = resolve(cast(value, view.dtype), view);
  const int output = program().add_output(static_cast<int>(stored), std::move(operand));
  if (result != nullptr) result->output = output;
}

void Formula::give(int number, Value value) {
  const DimVector sizes = program().sizes;
  write(result(number, dtype(value), sizes,
               strides_ ? *strides_ : result_strides(tensors_read_, sizes, read_number_)),
        value);
}

void Formula::set_contiguous() { set_strides(c10::contiguous_strides(program().sizes)); }

void Formula::finish() {
  program();
  call_.splices &= call_.programs.size() == 1 && std::ranges::none_of(arguments_, holds_tensors);
}

}  // namespace tk
