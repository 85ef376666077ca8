// aten's random operators that are built from those in ops/meanings/random.cpp.

#include <ATen/core/Tensor.h>
#include <ATen/native/DistributionTemplates.h>
#include <ATen/ops/dropout_native.h>
#include <ATen/ops/native_dropout.h>
#include <torch/library.h>

namespace tk {
namespace {

using Generator = std::optional<at::Generator>;
using TensorRef = const at::Tensor&;

// What aten's templates for a back end ask of it.
template <typename /*generator*/>
struct NormalKernel {
  void operator()(at::Tensor& self, double mean, double deviation, Generator generator) const {
    self.normal_(mean, deviation, std::move(generator));
  }
};

template <typename Mean, typename Deviation>
at::Tensor normal(Mean mean, Deviation deviation, Generator generator) {
  return at::native::templates::normal_impl<NormalKernel, at::Generator>(mean, deviation,
                                                                         std::move(generator));
}

template <typename Mean, typename Deviation>
at::Tensor& normal_out(Mean mean, Deviation deviation, Generator generator, at::Tensor& out) {
  return at::native::templates::normal_out_impl<NormalKernel, at::Generator>(out, mean, deviation,
                                                                             std::move(generator));
}

at::Tensor& bernoulli_out(TensorRef p, Generator generator, at::Tensor& out) {
  out.resize_(p.sizes()).bernoulli_(p, std::move(generator));
  return out;
}

// aten takes this way, which is one kernel and saves a byte an element, only for devices it knows.
at::Tensor dropout(TensorRef input, double p, bool train) {
  const bool draws = train && p > 0 && p < 1 && input.is_vulkan() && input.is_floating_point() &&
                     input.sym_numel() > 0;
  return draws ? std::get<0>(at::native_dropout(input, p, train))
               : at::native::dropout(input, p, train);
}

}  // namespace

TORCH_LIBRARY_IMPL(aten, Vulkan, m) {
  m.impl("normal.Tensor_float", normal<TensorRef, double>);
  m.impl("normal.float_Tensor", normal<double, TensorRef>);
  m.impl("normal.Tensor_Tensor", normal<TensorRef, TensorRef>);
  m.impl("normal.Tensor_float_out", normal_out<TensorRef, double>);
  m.impl("normal.float_Tensor_out", normal_out<double, TensorRef>);
  m.impl("normal.Tensor_Tensor_out", normal_out<TensorRef, TensorRef>);
  m.impl("bernoulli.out", bernoulli_out);
  m.impl("dropout", dropout);
}

// A composite runs at autograd's key, where there is one.
TORCH_LIBRARY_IMPL(aten, AutogradOther, m) { m.impl("dropout", dropout); }

}  // namespace tk
