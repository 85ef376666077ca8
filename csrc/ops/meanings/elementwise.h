#pragma once

// What the meanings of elementwise operators share.

#include "ops/layout.h"
#include "ops/meanings/sections.h"

namespace tk {

/// How many instructions a scalar function takes for a float. Any takes dozens for a double.
enum class Cost : uint8_t { kFew, kDozens };

/// As Formula::apply(), for a function that is more than arithmetic.
inline Value apply_math(Formula& f, Cost cost, std::string_view function, ScalarType dtype,
                        std::initializer_list<Value> arguments) {
  return cost == Cost::kDozens || element_size(dtype) > 4
             ? f.apply_costly(function, dtype, arguments)
             : f.apply(function, dtype, arguments);
}

/// Leaves a complex call to PyTorch's own kernel.
inline void refuse_complex(const Formula& f, ScalarType dtype) {
  if (c10::isComplexType(dtype)) {
    f.refuse(c10::str("tkops has no kernel for '", dtype, "' on ", f.device(),
                      "; move the tensor to the CPU"));
  }
}

/// For an operator whose options say where its result is to be.
inline void refuse_other_memory(const Formula& f) {
  const c10::IValue* device = f.option("device");
  const c10::IValue* layout = f.option("layout");
  const c10::IValue* pinned = f.option("pin_memory");
  if ((device != nullptr && device->toDevice() != f.device()) ||
      (layout != nullptr && layout->toLayout() != at::kStrided) ||
      (pinned != nullptr && pinned->toBool())) {
    f.refuse("the result is in another kind of memory");
  }
}

/// The argument of an operator that keeps its dtype, and so takes no `out` of another.
inline Value read_unpromoted(Formula& f, int kinds) {
  f.require(f.dtype(0), kinds);
  f.set_out_dtype(Formula::OutDtype::kSame);
  return f.read(0, f.dtype(0));
}

/// For an operator whose `out` form aten makes by copying the result.
inline void copies_to_out(Formula& f) {
  f.set_out_dtype(Formula::OutDtype::kSame);
  if (f.out() != nullptr) f.set_contiguous();
}

/// For an operator whose result aten makes with empty_like(), unless it is given one.
inline void allocates_like(Formula& f, int argument) {
  if (f.out() == nullptr)
    f.set_strides(strides_like(f.tensor(argument), c10::MemoryFormat::Preserve));
}

/// `op_<name>` of one argument, with integers promoted to the default floating-point dtype.
template <Cost kCost>
Value real_function(Formula& f) {
  const ScalarType dtype = floating(f.dtype(0));
  if (wide(dtype) != dtype) f.depends_on_position();
  return apply_math(f, kCost, f.name(), dtype, {f.read(0, dtype)});
}

}  // namespace tk
