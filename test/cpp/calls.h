#pragma once

#include <ATen/core/Tensor.h>
#include <gtest/gtest.h>

#include "cuda/driver.h"
#include "engine/plan.h"
#include "host_backend.h"
#include "ops/table.h"

namespace tk::test {

/// Such as "add.Tensor".
const Overload& overload_named(const std::string& name);

/// `arguments`, followed by the defaults of those left out.
c10::Stack with_defaults(const Overload& overload, c10::Stack arguments);

c10::Stack results_on(Backend& backend, const Overload& overload, c10::Stack arguments);

/// The first of them.
at::Tensor run_on(Backend& backend, const Overload& overload, c10::Stack arguments);

/// A program that applies `op_<function>` in place, to one float in buffer 0.
Program applying(std::string_view function);

/// Of a program that takes one kernel.
Source source_of(const Program& program, const Limits& limits);

/// Random, with nothing but the sanitizer's red zone after its last vector.
at::Tensor random(c10::IntArrayRef sizes, ScalarType dtype);

/// Same dtype, sizes and strides, and values that are equal or, with `ulps`, close.
testing::AssertionResult matches(const at::Tensor& got, const at::Tensor& want, double ulps);

/// Whether the back end agrees with ATen's CPU kernel.
testing::AssertionResult agrees(Backend& backend, const std::string& name,
                                const c10::Stack& arguments, double ulps = 0);

/// Whether NVRTC compiles the source for the architecture, with every value in a register.
testing::AssertionResult compiles_without_spills(const Source& source, int architecture,
                                                 const cuda::Nvrtc& nvrtc = cuda::Nvrtc::get());

}  // namespace tk::test
