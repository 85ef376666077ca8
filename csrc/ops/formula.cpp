#include "ops/formula.h"

#include <ATen/native/TypeProperties.h>

#include "ops/probe.h"

namespace tk {
namespace {

Kinds kind_of(ScalarType dtype) {
  if (dtype == ScalarType::Bool) return kBools;
  if (c10::isComplexType(dtype)) return kComplexes;
  return c10::isFloatingType(dtype) ? kReals : kIntegers;
}

ScalarType tally_dtype(ScalarType term) {
  return element_size(wide(term)) < 4 ? at::kInt : wide(term);
}

}  // namespace

Formula::Formula(Call& call, ArgumentList arguments) : call_(call), arguments_(arguments) {
  call_.readings.resize(arguments.size());
  call_.results.resize(call.overload->results);
}

const c10::IValue* Formula::option(std::string_view name) const {
  const auto index = position(name);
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

Value Formula::constant(const c10::Scalar& number, ScalarType dtype) {
  return constant_words(encode(number, dtype), dtype);
}

Value Formula::constant_words(const Words& stored, ScalarType dtype) {
  const auto index = static_cast<int>(call_.constants.size());
  call_.constants.push_back(stored);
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

Value Formula::drawn_word() {
  const Value value = constant(0, at::kInt);
  call_.drawn_constants.push_back(node(value).constant);
  return value;
}

Value Formula::cast(Value value, ScalarType dtype) {
  const ScalarType from = this->dtype(value);
  if (from == dtype) return value;
  const bool from_complex = c10::isComplexType(from);
  if (!from_complex && !c10::isComplexType(dtype)) return apply("", dtype, {value});

  // GLSL has no conversions of a struct, so a complex number is cast part by part.
  if (dtype == at::kBool) return apply("ne", dtype, {value, constant(0, from)});
  const auto part = [&](std::string_view name) {
    return cast(apply(name, c10::toRealValueType(from), {value}), c10::toRealValueType(dtype));
  };
  if (!c10::isComplexType(dtype)) {
    TORCH_WARN_ONCE("Casting complex values to real discards the imaginary part");
    return part("real");
  }
  if (from_complex) return apply("complex", dtype, {part("real"), part("imag")});
  const ScalarType real = c10::toRealValueType(dtype);
  return apply("complex", dtype, {cast(value, real), constant(0, real)});
}

Value Formula::apply(std::string_view function, ScalarType dtype,
                     std::initializer_list<Value> arguments) {
  Node applied{.dtype = dtype, .function = std::string(function)};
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
  program().nodes.back().costly = true;
  return value;
}

c10::SmallVector<Value, 3> Formula::reduce_parts(Reducer reducer,
                                                 std::initializer_list<Value> parts) {
  check_computable(dtype(*parts.begin()));
  const ScalarType tallied = tally_dtype(dtype(*parts.begin()));
  c10::SmallVector<Value, 3> values;
  Node reduction{.kind = Node::Kind::kReduce, .dtype = tallied, .reducer = reducer};
  for (const Value part : parts)
    reduction.arguments.push_back(static_cast<int>(values.emplace_back(cast(part, tallied))));
  if (row_length_ == 1) return values;
  if (row_length_ == 0) {
    for (int part = 0; part < std::ssize(values); ++part)
      values[part] = constant_words(identity_of(reducer, tallied, part), tallied);
    return values;
  }
  const int tally = program().add(std::move(reduction));
  for (int part = 0; part < std::ssize(values); ++part)
    values[part] = Value{program().add_part(tally, part)};
  return values;
}

Value Formula::scan(Reducer reducer, Value term) {
  check_computable(dtype(term));
  call_.splices = false;
  const ScalarType tallied = tally_dtype(dtype(term));
  const int running = program().add({.kind = Node::Kind::kScan,
                                     .dtype = tallied,
                                     .arguments = {static_cast<int>(cast(term, tallied))},
                                     .reducer = reducer});
  return Value{program().add_part(running, 0)};
}

Value Formula::scan_from(Reducer reducer, Value term, Value restarts) {
  const Value flag = cast(cast(restarts, at::kBool), tally_dtype(dtype(term)));
  const Value running = scan(reducer, term);
  program().nodes[node(running).arguments.front()].arguments.push_back(static_cast<int>(flag));
  return running;
}

Value Formula::sort(Value key, bool descending, int64_t kept) {
  check_computable(dtype(key));
  call_.splices = false;
  DimVector along_row(program().sizes.size());
  for (size_t dim = 0; dim < along_row.size(); ++dim)
    along_row[dim] = program().reduced[dim] ? 1 : 0;
  const Value place = index(along_row, at::kInt);
  const int sorted =
      program().add({.kind = Node::Kind::kSort,
                     .dtype = element_size(dtype(key)) > 4 ? at::kUInt64 : at::kUInt32,
                     .arguments = {static_cast<int>(key), static_cast<int>(place)},
                     .descending = descending,
                     .kept = kept});
  return add({.kind = Node::Kind::kPart, .dtype = at::kInt, .arguments = {sorted}, .part = 1});
}

}  // namespace tk
