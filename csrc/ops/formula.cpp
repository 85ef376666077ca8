#include "ops/formula.h"

#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/native/TypeProperties.h>
#include <c10/util/strides.h>

#include "ops/layout.h"
#include "ops/probe.h"

namespace tk {
namespace {

Kinds kind_of(ScalarType dtype) {
  if (dtype == ScalarType::Bool) return kBools;
  if (c10::isComplexType(dtype)) return kComplexes;
  return c10::isFloatingType(dtype) ? kReals : kIntegers;
}

DimVector in_bytes(DimVector strides, ScalarType dtype) {
  for (int64_t& stride : strides) stride *= element_size(dtype);
  return strides;
}

}  // namespace

Formula::Formula(Call& call, ArgumentList arguments) : call_(call), arguments_(arguments) {
  call_.program.nodes.reserve(8);
  call_.read_as.assign(arguments.size(), ScalarType::Undefined);
  for (int argument = 0; argument < std::ssize(arguments); ++argument) {
    if (!arguments[argument].isTensor() || !has(argument) || &tensor(argument) == out()) continue;
    call_.program.sizes = at::infer_size_dimvector(call_.program.sizes, tensor(argument).sizes());
  }
  call_.sizes = call_.program.sizes;
}

const c10::IValue* Formula::option(std::string_view name) const {
  const auto index = call_.overload->twin.schema().argumentIndexWithName(name);
  if (!index || !has(*index)) return nullptr;
  TORCH_INTERNAL_ASSERT(!is_scalar(*index) && !arguments_[*index].isTensor(), name,
                        " is no option");
  return &arguments_[*index];
}

const at::Tensor* Formula::out() const {
  return call_.overload->has_out() ? &tensor(call_.overload->written) : nullptr;
}

bool Formula::has(int argument) const {
  const c10::IValue& value = arguments_[argument];
  return value.isTensor() ? value.toTensor().defined() : !value.isNone();
}

bool Formula::equals(int argument, double special) const {
  TORCH_INTERNAL_ASSERT(!is_open(special));
  return peek(argument).toComplexDouble() == special;
}

c10::Scalar Formula::number(int argument) {
  call_.pinned |= is_open(peek(argument));
  return peek(argument);
}

bool Formula::surely_fits(int argument, ScalarType dtype) const {
  return is_open(peek(argument)) && is_computable(dtype) && element_size(wide(dtype)) >= 4;
}

ScalarType Formula::dtype(int argument) const {
  return is_scalar(argument) ? peek(argument).type() : tensor(argument).scalar_type();
}

ScalarType Formula::promote(std::initializer_list<int> arguments) const {
  at::native::ResultTypeState state;
  for (const int argument : arguments) {
    if (!has(argument)) continue;
    state = is_scalar(argument) ? at::native::update_result_type_state(peek(argument), state)
                                : at::native::update_result_type_state(tensor(argument), state);
  }
  return at::native::result_type(state);
}

void Formula::require(ScalarType dtype, int kinds) const {
  TORCH_CHECK_NOT_IMPLEMENTED((kind_of(dtype) & kinds) != 0, call_.overload->name,
                              "() is not implemented for '", dtype,
                              "'; convert the tensor with .to()");
}

void Formula::check_range(int argument, ScalarType dtype, Derive derive) {
  if (!surely_fits(argument, dtype)) check_fits(derive(number(argument)), dtype);
}

void Formula::refuse(const std::string& reason) const {
  throw Unsupported({__func__, __FILE__, __LINE__}, c10::str(call_.overload->name, "(): ", reason));
}

void Formula::raise_as_twin(const std::string& message) const {
  try {
    probe(call_, arguments_);
  } catch (const c10::NotImplementedError&) {
    C10_THROW_ERROR(NotImplementedError, message);
  } catch (const c10::TypeError&) {
    C10_THROW_ERROR(TypeError, message);
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the type that is raised below
  }
  C10_THROW_ERROR(Error, message);
}

void Formula::check_computable(ScalarType dtype) const {
  if (!is_computable(dtype)) {
    refuse(c10::str("tkops has no kernels for '", dtype, "' on ", device(),
                    "; convert the tensor with .to()"));
  }
}

void Formula::check_device(const at::Tensor& tensor) const {
  check(tensor.device() == device(), "Expected all tensors to be on the same device, but found ",
        device(), " and ", tensor.device(), "; move one with .to()");
  check(misalignment_of(tensor) % tensor.element_size() == 0, "a '", tensor.scalar_type(),
        "' tensor starts at a misaligned address; copy it to the device again");
}

Value Formula::resolve(Value value, const at::Tensor& tensor) {
  if (tensor.is_conj() && tensor.is_complex()) value = apply("conj", dtype(value), {value});
  return tensor.is_neg() ? apply("neg", dtype(value), {value}) : value;
}

Value Formula::read(int argument, ScalarType dtype) {
  if (is_number(argument)) {
    read_number_ = true;
    return scalar(argument, dtype);
  }
  const at::Tensor& input = tensor(argument);
  check_device(input);
  tensors_read_.push_back(&input);
  call_.read_as[argument] = dtype;
  if (input._is_zerotensor()) return constant(0, dtype);  // it has no memory
  const int loaded = call_.program.add_input(
      input.scalar_type(),
      {.buffer = argument,
       .misalignment = misalignment_of(input),
       .strides = in_bytes(broadcast_strides(input, call_.program.sizes), input.scalar_type())});
  return cast(resolve(Value{loaded}, input), dtype);
}

Value Formula::read_wide(int argument, ScalarType dtype) {
  return read(argument, is_number(argument) ? wide(dtype) : dtype);
}

Value Formula::constant(const c10::Scalar& number, ScalarType dtype) {
  const auto index = static_cast<int>(call_.constants.size());
  call_.constants.push_back(encode(number, dtype));
  return add({.kind = Node::Kind::kConstant, .dtype = dtype, .constant = index});
}

Value Formula::scalar(int argument, ScalarType dtype, Derive derive) {
  if (!is_open(peek(argument))) return constant(derive(peek(argument)), dtype);
  const Value value = constant(0, dtype);
  call_.open_constants.push_back({node(value).constant, argument, dtype, derive});
  return value;
}

Value Formula::checked_scalar(int argument, ScalarType dtype, Derive derive) {
  check_range(argument, dtype, derive);
  return scalar(argument, dtype, derive);
}

Value Formula::cast(Value value, ScalarType dtype) {
  if (this->dtype(value) == dtype) return value;
  if (kind_of(this->dtype(value)) == kComplexes && (kind_of(dtype) & (kIntegers | kReals)) != 0) {
    TORCH_WARN_ONCE("Casting complex values to real discards the imaginary part");
  }
  return apply("", dtype, {value});
}

Value Formula::apply(std::string_view function, ScalarType dtype,
                     std::initializer_list<Value> arguments) {
  Node applied{.dtype = dtype, .function = function};
  check_computable(dtype);
  for (const Value argument : arguments) {
    check_computable(this->dtype(argument));
    if (kind_of(this->dtype(argument)) == kComplexes) depends_on_position();
    applied.arguments.push_back(static_cast<int>(argument));
  }
  return add(std::move(applied));
}

Value Formula::apply_costly(std::string_view function, ScalarType dtype,
                            std::initializer_list<Value> arguments) {
  const Value value = apply(function, dtype, arguments);
  call_.program.nodes.back().costly = true;
  return value;
}

Value Formula::sum(DimMask reduced, bool keep_dims, ScalarType dtype, ScalarType accumulator) {
  Program& program = call_.program;
  program.reduced = reduced;
  call_.keeps_reduced_dims = keep_dims;
  const int64_t count = program.reduced_numel();
  const Value term = cast(read(0, dtype), accumulator);
  call_.sizes.clear();
  for (size_t dim = 0; dim < program.sizes.size(); ++dim) {
    if (reduced[dim] && count == 0) program.sizes[dim] = 1;
    if (!reduced[dim] || keep_dims) call_.sizes.push_back(reduced[dim] ? 1 : program.sizes[dim]);
  }
  set_contiguous();
  if (count == 0) return constant(0, accumulator);
  if (count == 1) return term;
  check_computable(accumulator);
  return add(
      {.kind = Node::Kind::kSum, .dtype = accumulator, .arguments = {static_cast<int>(term)}});
}

void Formula::set_contiguous() { set_strides(c10::contiguous_strides(call_.sizes)); }

Value Formula::fit_to_written(Value result, const at::Tensor& written) {
  check_device(written);
  check(!written._is_zerotensor(), "ZeroTensors are immutable; write to a clone()");
  const ScalarType wanted = written.scalar_type();
  check(out_dtype_ != OutDtype::kSame || dtype(result) == wanted, "expected an output of dtype ",
        dtype(result), ", but got ", wanted);
  check(out_dtype_ == OutDtype::kAny || c10::canCast(dtype(result), wanted), "result type ",
        dtype(result), " can't be cast to the desired output type ", wanted);
  if (!call_.overload->op->has(Operator::kFills)) at::assert_no_internal_overlap(written);
  call_.resizes_out = written.sizes() != call_.sizes;
  check(!call_.resizes_out || call_.overload->has_out(), "output with shape ", written.sizes(),
        " doesn't match the broadcast shape ", c10::IntArrayRef(call_.sizes));
  if (!call_.resizes_out) strides_.emplace(written.strides().begin(), written.strides().end());
  return resolve(cast(result, wanted), written);
}

void Formula::finish(Value result) {
  Operand output{.buffer = static_cast<int>(arguments_.size())};
  if (call_.overload->written >= 0) {
    const at::Tensor& written = tensor(call_.overload->written);
    result = fit_to_written(result, written);
    output.misalignment = misalignment_of(written);
  }
  call_.dtype = dtype(result);
  call_.strides =
      strides_ ? *std::move(strides_) : result_strides(tensors_read_, call_.sizes, read_number_);

  Program& program = call_.program;
  const DimVector strides = in_bytes(call_.strides, call_.dtype);
  for (size_t dim = 0, next = 0; dim < program.sizes.size(); ++dim) {
    const bool reduced = dim < kMaxRank && program.reduced[dim];
    output.strides.push_back(reduced ? 0 : strides[next]);
    next += !reduced || call_.keeps_reduced_dims ? 1 : 0;
  }
  program.add_output(static_cast<int>(result), std::move(output));
}

}  // namespace tk
