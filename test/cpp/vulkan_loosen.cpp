// Each loose instruction keeps its place under a new id, and instructions after it add the error
// and give the result the old id. The bounds are those of the specification's "Precision and
// Operation of SPIR-V Instructions", less what lavapipe itself may be out.

#include "vulkan_loosen.h"

#include <spirv/unified1/GLSL.std.450.h>

#include <bit>
#include <limits>
#include <spirv/unified1/spirv.hpp>
#include <stdexcept>
#include <utility>

namespace tk::test {
namespace {

using Id = uint32_t;
using Code = std::vector<uint32_t>;

constexpr size_t kHeaderWords = 5;
constexpr size_t kBoundWord = 3;

class Loosener {
 public:
  explicit Loosener(std::span<const uint32_t> module)
      : declarations_(module.begin(), module.begin() + kHeaderWords), next_(module[kBoundWord]) {
    for (auto rest = module.subspan(kHeaderWords); !rest.empty();) {
      const size_t length = rest.front() >> spv::WordCountShift;
      read({rest.begin(), rest.begin() + static_cast<ptrdiff_t>(length)});
      rest = rest.subspan(length);
    }
  }

  Code finish() && {
    declarations_[kBoundWord] = next_;
    declarations_.insert(declarations_.end(), functions_.begin(), functions_.end());
    return std::move(declarations_);
  }

 private:
  void read(Code words) {
    const auto op = static_cast<spv::Op>(words.front() & spv::OpCodeMask);
    if (op == spv::OpExtInstImport) library_ = words[1];
    if (op == spv::OpTypeBool) bool_ = words[1];
    if (op == spv::OpTypeInt && words[2] == 32 && words[3] == 0) uint_ = words[1];
    if (op == spv::OpTypeFloat && words[2] == 32) float_ = words[1];
    if (op == spv::OpTypeFloat && words[2] == 64) double_ = words[1];

    const bool is_loose = op == spv::OpFDiv || (op == spv::OpExtInst && words[4] >= GLSLstd450Sin &&
                                                words[4] <= GLSLstd450InverseSqrt);
    const Id result = is_loose ? std::exchange(words[2], next_++) : 0;
    Code& section = op == spv::OpFunction || !functions_.empty() ? functions_ : declarations_;
    section.insert(section.end(), words.begin(), words.end());
    if (!is_loose) return;

    if (float_ == 0) append(declarations_, spv::OpTypeFloat, {float_ = next_++, 32});
    const Id type = words[1];
    if (type != float_ && type != double_) throw std::logic_error("only scalars can be loosened");
    // Doubles need be no more exact than floats.
    const auto narrow = [&](Id id) {
      return type == float_ ? id : emit(spv::OpFConvert, float_, {id});
    };
    const Id value = narrow(words[2]);
    const Id last_operand = narrow(words.back());
    const Id loose =
        op == spv::OpFDiv ? quotient(value, last_operand) : function(words[4], value, last_operand);
    append(functions_, type == float_ ? spv::OpCopyObject : spv::OpFConvert, {type, result, loose});
  }

  Id quotient(Id value, Id divisor) {
    return select(within(absolute(divisor), 0x1p-126F, 0x1p126F),
                  spoil(value, ulps(value, real(2))), undefined());
  }

  Id function(uint32_t name, Id value, Id x) {
    const Id positive = within(x, 0x1p-126F, std::numeric_limits<float>::max());
    switch (name) {
      case GLSLstd450Sqrt:
        return select(positive, spoil(value, ulps(value, real(4))), undefined());
      case GLSLstd450InverseSqrt:
        return select(positive, spoil(value, ulps(value, real(1))), undefined());
      case GLSLstd450Exp2:
        return spoil(value, ulps(value, emit(spv::OpFMul, float_, {absolute(x), real(2)})));
      case GLSLstd450Log2: {
        const Id error = select(within(x, 0.5F, 2), real(0x1p-21F), ulps(value, real(2)));
        return select(positive, spoil(value, error), undefined());
      }
      default:
        throw std::logic_error("this built-in has no bound here yet");
    }
  }

  // Up or down, by a hash of the value.
  Id spoil(Id value, Id error) {
    const Id hash = emit(spv::OpIMul, uint_, {bits(value), word(0x9e3779b1)});
    const Id up = emit(spv::OpULessThan, bool_, {hash, word(0x80000000)});
    const Id spoilt = emit(spv::OpFAdd, float_,
                           {value, select(up, error, emit(spv::OpFNegate, float_, {error}))});
    return select(emit(spv::OpIsInf, bool_, {value}), value, spoilt);
  }

  Id ulps(Id value, Id count) {
    const Id exponent = emit(spv::OpBitwiseAnd, uint_, {bits(value), word(0x7f800000)});
    return emit(spv::OpFMul, float_,
                {emit(spv::OpBitcast, float_, {exponent}),
                 emit(spv::OpFMul, float_, {count, real(0x1p-23F)})});
  }

  Id within(Id value, float low, float high) {
    return emit(spv::OpLogicalAnd, bool_,
                {emit(spv::OpFOrdGreaterThanEqual, bool_, {value, real(low)}),
                 emit(spv::OpFOrdLessThanEqual, bool_, {value, real(high)})});
  }

  // An ordinary number, since a NaN might pass for the right answer.
  Id undefined() { return real(123); }
  Id absolute(Id value) { return emit(spv::OpExtInst, float_, {library_, GLSLstd450FAbs, value}); }
  Id bits(Id value) { return emit(spv::OpBitcast, uint_, {value}); }
  Id select(Id condition, Id a, Id b) { return emit(spv::OpSelect, float_, {condition, a, b}); }
  Id real(float value) { return constant(float_, std::bit_cast<uint32_t>(value)); }
  Id word(uint32_t value) { return constant(uint_, value); }

  Id constant(Id type, uint32_t value) {
    append(declarations_, spv::OpConstant, {type, next_, value});
    return next_++;
  }

  Id emit(spv::Op op, Id type, Code operands) {
    operands.insert(operands.begin(), {type, next_});
    append(functions_, op, operands);
    return next_++;
  }

  static void append(Code& code, spv::Op op, const Code& operands) {
    code.push_back((static_cast<uint32_t>(operands.size() + 1) << spv::WordCountShift) | op);
    code.insert(code.end(), operands.begin(), operands.end());
  }

  Code declarations_;
  Code functions_;
  Id next_;
  Id library_ = 0;
  Id bool_ = 0;
  Id uint_ = 0;
  Id float_ = 0;
  Id double_ = 0;
};

}  // namespace

std::vector<uint32_t> loosen(std::span<const uint32_t> module) { return Loosener(module).finish(); }

}  // namespace tk::test
