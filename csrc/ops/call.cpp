#include "ops/call.h"

#include <ATen/CPUGeneratorImpl.h>

#include <bit>

#include "ops/formula.h"

namespace tk {
namespace {

int64_t device_word(c10::Device device) {
  return (static_cast<int64_t>(device.type()) << 8) | static_cast<uint8_t>(device.index());
}

struct Key {
  MemoKey words;
  c10::SmallVector<int64_t, 4> open_numbers;  // they count only for a pinned Call
};

void append_number(Key& key, const c10::Scalar& number) {
  if (is_open(number)) {
    key.words.push_back(~static_cast<int64_t>(number.type()));
    key.open_numbers.push_back(std::bit_cast<int64_t>(number.toDouble()));
  } else if (number.isIntegral(/*includeBool=*/true)) {
    const bool huge = number.type() == ScalarType::UInt64;
    key.words.append({static_cast<int64_t>(number.type()),
                      huge ? static_cast<int64_t>(number.toUInt64()) : number.toLong()});
  } else {
    const c10::complex<double> value = number.toComplexDouble();
    key.words.append({static_cast<int64_t>(number.type()), std::bit_cast<int64_t>(value.real()),
                      std::bit_cast<int64_t>(value.imag())});
  }
}

void append_tensor(MemoKey& key, const at::Tensor& tensor) {
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const int traits = (impl.is_conj() ? 1 : 0) | (impl.is_neg() ? 2 : 0) |
                     (impl._is_zerotensor() ? 4 : 0) | (impl.is_wrapped_number() ? 8 : 0);
  int64_t word = impl.dim();
  for (const int64_t field :
       {static_cast<int>(tensor.scalar_type()), misalignment_of(tensor), traits}) {
    word = (word << 6) | field;
  }
  key.push_back((word << 16) | device_word(impl.device()));
  key.append(impl.sizes().begin(), impl.sizes().end());
  key.append(impl.strides().begin(), impl.strides().end());
}

// Each argument starts with a word that tells its kind and how many words follow. Only the schema
// can tell a Scalar, which may be open, from a dtype or a count, which is also held as an integer.
void append_argument(Key& key, const c10::IValue& argument, bool takes_scalar, c10::Device device) {
  enum Kind : int8_t {
    kNone = -1,
    kNumber = -2,
    kList = -3,
    kText = -4,
    kWord = -5,
    kReal = -6,
    kDevice = -7,
    kGenerator = -8
  };
  if (argument.isTensor() && argument.toTensor().defined()) {
    append_tensor(key.words, argument.toTensor());
    if (is_number(argument, device)) append_number(key, number_in(argument));
  } else if (argument.isNone() || argument.isTensor()) {
    key.words.push_back(kNone);
  } else if (takes_scalar) {
    key.words.push_back(kNumber);
    append_number(key, argument.toScalar());
  } else if (argument.isInt() || argument.isBool()) {
    key.words.append({kWord, argument.isInt() ? argument.toInt() : int64_t{argument.toBool()}});
  } else if (argument.isDouble()) {
    key.words.append({kReal, std::bit_cast<int64_t>(argument.toDouble())});
  } else if (argument.isList()) {
    key.words.append({kList, std::ssize(argument.toListRef())});
    for (const c10::IValue& item : argument.toListRef()) append_argument(key, item, false, device);
  } else if (argument.isGenerator()) {
    key.words.push_back(kGenerator);
  } else if (argument.isString()) {
    key.words.append({kText, std::ssize(argument.toStringView())});
    key.words.append(argument.toStringView().begin(), argument.toStringView().end());
  } else {
    TORCH_INTERNAL_ASSERT(argument.isDevice(), "no key is known for a ", argument.tagKind());
    key.words.append({kDevice, device_word(argument.toDevice())});
  }
}

// Whatever seeds, saves or forks the CPU's generator so governs a device's numbers too.
void draw(Constants& values, std::span<const int> drawn, ArgumentList arguments) {
  const auto given = std::ranges::find_if(arguments, &c10::IValue::isGenerator);
  auto* const generator = at::get_generator_or_default<at::CPUGeneratorImpl>(
      given != arguments.end() ? std::optional(given->toGenerator()) : std::nullopt,
      at::detail::getDefaultCPUGenerator());
  const std::scoped_lock lock(generator->mutex_);
  for (const int constant : drawn) values[constant][0] = generator->random();
}

std::shared_ptr<Call> describe_anew(const Overload& overload, ArgumentList arguments,
                                    c10::Device device) {
  auto call = std::make_shared<Call>(&overload, device);
  try {
    Formula formula(*call, arguments);
    const Meaning& meaning = overload.op->meaning;
    if (const auto* const gives = std::get_if<Value (*)(Formula&)>(&meaning)) {
      formula.give(0, (*gives)(formula));
    } else {
      std::get<void (*)(Formula&)>(meaning)(formula);
    }
    formula.finish();
  } catch (const std::bad_alloc&) {
    throw;  // which says nothing about the call
  } catch (const std::exception& error) {
    call->error = Failure::of(error);
    call->pinned = true;
  }
  return call;
}

}  // namespace

Failure Failure::of(const std::exception& error) {
  const auto* const ours = dynamic_cast<const c10::Error*>(&error);
  return {.exception = std::current_exception(),
          .message = ours != nullptr ? ours->msg() : error.what()};
}

c10::Device device_of(ArgumentList arguments) {
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor() && argument.toTensor().defined() && !argument.toTensor().is_cpu()) {
      return argument.toTensor().device();
    }
    if (argument.isDevice()) return argument.toDevice();
    if (const c10::Device device = argument.isList() ? device_of(argument.toListRef()) : c10::kCPU;
        !device.is_cpu())
      return device;
  }
  return c10::kCPU;
}

bool is_number(const c10::IValue& argument, c10::Device device) {
  if (!argument.isTensor()) return holds_scalar(argument);
  const at::Tensor& tensor = argument.toTensor();
  return tensor.defined() && tensor.is_cpu() && tensor.dim() == 0 &&
         (!device.is_cpu() || tensor.unsafeGetTensorImpl()->is_wrapped_number());
}

bool Call::computes_with_complex() const {
  return std::ranges::any_of(programs, &Program::computes_with_complex);
}

bool Call::can_run_on(const Backend& backend) const {
  return std::ranges::all_of(programs,
                             [&](const Program& program) { return backend.can_compute(program); });
}

Constants Call::constants_for(ArgumentList arguments) const {
  Constants values = constants;
  for (const OpenConstant& open : open_constants)
    values[open.constant] = encode(open.derive(number_in(arguments[open.argument])), open.dtype);
  if (!drawn_constants.empty()) draw(values, drawn_constants, arguments);
  return values;
}

std::shared_ptr<Call> describe(const Overload& overload, ArgumentList arguments,
                               c10::Device device) {
  Key key{.words = {reinterpret_cast<intptr_t>(&overload),
                    (device_word(device) << 8) |
                        static_cast<int64_t>(c10::get_default_dtype_as_scalartype())}};
  for (size_t index = 0; index < arguments.size(); ++index)
    append_argument(key, arguments[index], overload.scalars[index], device);

  // A pinned Call is filed under its open numbers too. Without them there is only a sign to say so.
  thread_local const auto kSeeNumbers = std::make_shared<Call>();
  thread_local Memo<Call> memo;
  std::shared_ptr<Call> call = memo.get(key.words, [&] {
    const std::shared_ptr<Call> made = describe_anew(overload, arguments, device);
    return made->pinned && !key.open_numbers.empty() ? kSeeNumbers : made;
  });
  if (call != kSeeNumbers) return call;
  key.words.append(key.open_numbers);
  return memo.get(key.words, [&] { return describe_anew(overload, arguments, device); });
}

}  // namespace tk
