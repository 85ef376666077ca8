// Written by tools/generate_interfaces.py from the operators' schemas.
// Each function calls the tk operator of its name. As in ATen, `name_out` takes its output first.

#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>

namespace tk {
namespace detail {

inline c10::OperatorHandle find(const char* name, const char* overload) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
}

template <typename... Arguments>
c10::Stack call(const c10::OperatorHandle& op, const Arguments&... arguments) {
  c10::Stack stack{c10::IValue(arguments)...};
  op.callBoxed(stack);
  return stack;
}

using Pair = std::tuple<at::Tensor, at::Tensor>;

inline at::Tensor single(c10::Stack results) { return std::move(results[0]).toTensor(); }

inline Pair pair(c10::Stack results) {
  return {std::move(results[0]).toTensor(), std::move(results[1]).toTensor()};
}

}  // namespace detail

inline at::Tensor abs(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::abs", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor abs_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::abs", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor abs_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::abs_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor add(const at::Tensor& self, const at::Tensor& other,
                      const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::add", "Tensor");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor add(const at::Tensor& self, const at::Scalar& other,
                      const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::add", "Scalar");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor add_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other,
                          const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::add", "out");
  return detail::single(detail::call(kOp, self, other, alpha, out));
}

inline at::Tensor add_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other,
                          const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::add", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, alpha, out));
}

inline at::Tensor add_(const at::Tensor& self, const at::Tensor& other,
                       const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::add_", "Tensor");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor add_(const at::Tensor& self, const at::Scalar& other,
                       const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::add_", "Scalar");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor addcdiv(const at::Tensor& self, const at::Tensor& tensor1,
                          const at::Tensor& tensor2, const at::Scalar& value = 1) {
  static const auto kOp = detail::find("tk::addcdiv", "");
  return detail::single(detail::call(kOp, self, tensor1, tensor2, value));
}

inline at::Tensor addcdiv_out(const at::Tensor& out, const at::Tensor& self,
                              const at::Tensor& tensor1, const at::Tensor& tensor2,
                              const at::Scalar& value = 1) {
  static const auto kOp = detail::find("tk::addcdiv", "out");
  return detail::single(detail::call(kOp, self, tensor1, tensor2, value, out));
}

inline at::Tensor addcdiv_(const at::Tensor& self, const at::Tensor& tensor1,
                           const at::Tensor& tensor2, const at::Scalar& value = 1) {
  static const auto kOp = detail::find("tk::addcdiv_", "");
  return detail::single(detail::call(kOp, self, tensor1, tensor2, value));
}

inline at::Tensor addcmul(const at::Tensor& self, const at::Tensor& tensor1,
                          const at::Tensor& tensor2, const at::Scalar& value = 1) {
  static const auto kOp = detail::find("tk::addcmul", "");
  return detail::single(detail::call(kOp, self, tensor1, tensor2, value));
}

inline at::Tensor addcmul_out(const at::Tensor& out, const at::Tensor& self,
                              const at::Tensor& tensor1, const at::Tensor& tensor2,
                              const at::Scalar& value = 1) {
  static const auto kOp = detail::find("tk::addcmul", "out");
  return detail::single(detail::call(kOp, self, tensor1, tensor2, value, out));
}

inline at::Tensor addcmul_(const at::Tensor& self, const at::Tensor& tensor1,
                           const at::Tensor& tensor2, const at::Scalar& value = 1) {
  static const auto kOp = detail::find("tk::addcmul_", "");
  return detail::single(detail::call(kOp, self, tensor1, tensor2, value));
}

inline at::Tensor all(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::all", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor all(const at::Tensor& self, int64_t dim, bool keepdim = false) {
  static const auto kOp = detail::find("tk::all", "dim");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor all(const at::Tensor& self, at::OptionalIntArrayRef dim = {},
                      bool keepdim = false) {
  static const auto kOp = detail::find("tk::all", "dims");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor all_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::all", "all_out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor all_out(const at::Tensor& out, const at::Tensor& self, int64_t dim,
                          bool keepdim = false) {
  static const auto kOp = detail::find("tk::all", "out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline at::Tensor all_out(const at::Tensor& out, const at::Tensor& self,
                          at::OptionalIntArrayRef dim = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::all", "dims_out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline at::Tensor amax(const at::Tensor& self, at::IntArrayRef dim = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::amax", "");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor amax_out(const at::Tensor& out, const at::Tensor& self, at::IntArrayRef dim = {},
                           bool keepdim = false) {
  static const auto kOp = detail::find("tk::amax", "out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline at::Tensor amin(const at::Tensor& self, at::IntArrayRef dim = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::amin", "");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor amin_out(const at::Tensor& out, const at::Tensor& self, at::IntArrayRef dim = {},
                           bool keepdim = false) {
  static const auto kOp = detail::find("tk::amin", "out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline detail::Pair aminmax(const at::Tensor& self, std::optional<int64_t> dim = {},
                            bool keepdim = false) {
  static const auto kOp = detail::find("tk::aminmax", "");
  return detail::pair(detail::call(kOp, self, dim, keepdim));
}

inline detail::Pair aminmax_out(const at::Tensor& min, const at::Tensor& max,
                                const at::Tensor& self, std::optional<int64_t> dim = {},
                                bool keepdim = false) {
  static const auto kOp = detail::find("tk::aminmax", "out");
  return detail::pair(detail::call(kOp, self, dim, keepdim, min, max));
}

inline at::Tensor any(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::any", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor any(const at::Tensor& self, int64_t dim, bool keepdim = false) {
  static const auto kOp = detail::find("tk::any", "dim");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor any(const at::Tensor& self, at::OptionalIntArrayRef dim = {},
                      bool keepdim = false) {
  static const auto kOp = detail::find("tk::any", "dims");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor any_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::any", "all_out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor any_out(const at::Tensor& out, const at::Tensor& self, int64_t dim,
                          bool keepdim = false) {
  static const auto kOp = detail::find("tk::any", "out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline at::Tensor any_out(const at::Tensor& out, const at::Tensor& self,
                          at::OptionalIntArrayRef dim = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::any", "dims_out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline at::Tensor argmax(const at::Tensor& self, std::optional<int64_t> dim = {},
                         bool keepdim = false) {
  static const auto kOp = detail::find("tk::argmax", "");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor argmax_out(const at::Tensor& out, const at::Tensor& self,
                             std::optional<int64_t> dim = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::argmax", "out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline at::Tensor argmin(const at::Tensor& self, std::optional<int64_t> dim = {},
                         bool keepdim = false) {
  static const auto kOp = detail::find("tk::argmin", "");
  return detail::single(detail::call(kOp, self, dim, keepdim));
}

inline at::Tensor argmin_out(const at::Tensor& out, const at::Tensor& self,
                             std::optional<int64_t> dim = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::argmin", "out");
  return detail::single(detail::call(kOp, self, dim, keepdim, out));
}

inline at::Tensor batch_norm(const at::Tensor& input, const std::optional<at::Tensor>& weight,
                             const std::optional<at::Tensor>& bias,
                             const std::optional<at::Tensor>& running_mean,
                             const std::optional<at::Tensor>& running_var, bool training,
                             double momentum, double eps, bool cudnn_enabled) {
  static const auto kOp = detail::find("tk::batch_norm", "");
  return detail::single(detail::call(kOp, input, weight, bias, running_mean, running_var, training,
                                     momentum, eps, cudnn_enabled));
}

inline at::Tensor bitwise_and(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_and", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_and(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_and", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_and(const at::Scalar& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_and", "Scalar_Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_and_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_and", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor bitwise_and_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_and", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor bitwise_and_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_and_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_and_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_and_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_not(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::bitwise_not", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor bitwise_not_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::bitwise_not", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor bitwise_not_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::bitwise_not_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor bitwise_or(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_or", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_or(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_or", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_or(const at::Scalar& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_or", "Scalar_Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_or_out(const at::Tensor& out, const at::Tensor& self,
                                 const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_or", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor bitwise_or_out(const at::Tensor& out, const at::Tensor& self,
                                 const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_or", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor bitwise_or_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_or_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_or_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_or_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_xor(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_xor", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_xor(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_xor", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_xor(const at::Scalar& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_xor", "Scalar_Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_xor_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_xor", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor bitwise_xor_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_xor", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor bitwise_xor_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::bitwise_xor_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor bitwise_xor_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::bitwise_xor_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor ceil(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::ceil", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor ceil_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::ceil", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor ceil_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::ceil_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor clamp(const at::Tensor& self, const std::optional<at::Tensor>& min = {},
                        const std::optional<at::Tensor>& max = {}) {
  static const auto kOp = detail::find("tk::clamp", "Tensor");
  return detail::single(detail::call(kOp, self, min, max));
}

inline at::Tensor clamp(const at::Tensor& self, const std::optional<at::Scalar>& min = {},
                        const std::optional<at::Scalar>& max = {}) {
  static const auto kOp = detail::find("tk::clamp", "");
  return detail::single(detail::call(kOp, self, min, max));
}

inline at::Tensor clamp_out(const at::Tensor& out, const at::Tensor& self,
                            const std::optional<at::Tensor>& min = {},
                            const std::optional<at::Tensor>& max = {}) {
  static const auto kOp = detail::find("tk::clamp", "Tensor_out");
  return detail::single(detail::call(kOp, self, min, max, out));
}

inline at::Tensor clamp_out(const at::Tensor& out, const at::Tensor& self,
                            const std::optional<at::Scalar>& min = {},
                            const std::optional<at::Scalar>& max = {}) {
  static const auto kOp = detail::find("tk::clamp", "out");
  return detail::single(detail::call(kOp, self, min, max, out));
}

inline at::Tensor clamp_(const at::Tensor& self, const std::optional<at::Tensor>& min = {},
                         const std::optional<at::Tensor>& max = {}) {
  static const auto kOp = detail::find("tk::clamp_", "Tensor");
  return detail::single(detail::call(kOp, self, min, max));
}

inline at::Tensor clamp_(const at::Tensor& self, const std::optional<at::Scalar>& min = {},
                         const std::optional<at::Scalar>& max = {}) {
  static const auto kOp = detail::find("tk::clamp_", "");
  return detail::single(detail::call(kOp, self, min, max));
}

inline at::Tensor clamp_max(const at::Tensor& self, const at::Tensor& max) {
  static const auto kOp = detail::find("tk::clamp_max", "Tensor");
  return detail::single(detail::call(kOp, self, max));
}

inline at::Tensor clamp_max(const at::Tensor& self, const at::Scalar& max) {
  static const auto kOp = detail::find("tk::clamp_max", "");
  return detail::single(detail::call(kOp, self, max));
}

inline at::Tensor clamp_max_out(const at::Tensor& out, const at::Tensor& self,
                                const at::Tensor& max) {
  static const auto kOp = detail::find("tk::clamp_max", "Tensor_out");
  return detail::single(detail::call(kOp, self, max, out));
}

inline at::Tensor clamp_max_out(const at::Tensor& out, const at::Tensor& self,
                                const at::Scalar& max) {
  static const auto kOp = detail::find("tk::clamp_max", "out");
  return detail::single(detail::call(kOp, self, max, out));
}

inline at::Tensor clamp_max_(const at::Tensor& self, const at::Tensor& max) {
  static const auto kOp = detail::find("tk::clamp_max_", "Tensor");
  return detail::single(detail::call(kOp, self, max));
}

inline at::Tensor clamp_max_(const at::Tensor& self, const at::Scalar& max) {
  static const auto kOp = detail::find("tk::clamp_max_", "");
  return detail::single(detail::call(kOp, self, max));
}

inline at::Tensor clamp_min(const at::Tensor& self, const at::Tensor& min) {
  static const auto kOp = detail::find("tk::clamp_min", "Tensor");
  return detail::single(detail::call(kOp, self, min));
}

inline at::Tensor clamp_min(const at::Tensor& self, const at::Scalar& min) {
  static const auto kOp = detail::find("tk::clamp_min", "");
  return detail::single(detail::call(kOp, self, min));
}

inline at::Tensor clamp_min_out(const at::Tensor& out, const at::Tensor& self,
                                const at::Tensor& min) {
  static const auto kOp = detail::find("tk::clamp_min", "Tensor_out");
  return detail::single(detail::call(kOp, self, min, out));
}

inline at::Tensor clamp_min_out(const at::Tensor& out, const at::Tensor& self,
                                const at::Scalar& min) {
  static const auto kOp = detail::find("tk::clamp_min", "out");
  return detail::single(detail::call(kOp, self, min, out));
}

inline at::Tensor clamp_min_(const at::Tensor& self, const at::Tensor& min) {
  static const auto kOp = detail::find("tk::clamp_min_", "Tensor");
  return detail::single(detail::call(kOp, self, min));
}

inline at::Tensor clamp_min_(const at::Tensor& self, const at::Scalar& min) {
  static const auto kOp = detail::find("tk::clamp_min_", "");
  return detail::single(detail::call(kOp, self, min));
}

inline at::Tensor copy(const at::Tensor& self, const at::Tensor& src, bool non_blocking = false) {
  static const auto kOp = detail::find("tk::copy", "");
  return detail::single(detail::call(kOp, self, src, non_blocking));
}

inline at::Tensor copy_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& src,
                           bool non_blocking = false) {
  static const auto kOp = detail::find("tk::copy", "out");
  return detail::single(detail::call(kOp, self, src, non_blocking, out));
}

inline at::Tensor copy_(const at::Tensor& self, const at::Tensor& src, bool non_blocking = false) {
  static const auto kOp = detail::find("tk::copy_", "");
  return detail::single(detail::call(kOp, self, src, non_blocking));
}

inline at::Tensor cos(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::cos", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor cos_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::cos", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor cos_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::cos_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor div(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::div", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor div(const at::Tensor& self, const at::Tensor& other,
                      std::optional<std::string_view> rounding_mode) {
  static const auto kOp = detail::find("tk::div", "Tensor_mode");
  return detail::single(detail::call(kOp, self, other, rounding_mode));
}

inline at::Tensor div(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::div", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor div(const at::Tensor& self, const at::Scalar& other,
                      std::optional<std::string_view> rounding_mode) {
  static const auto kOp = detail::find("tk::div", "Scalar_mode");
  return detail::single(detail::call(kOp, self, other, rounding_mode));
}

inline at::Tensor div_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::div", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor div_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other,
                          std::optional<std::string_view> rounding_mode) {
  static const auto kOp = detail::find("tk::div", "out_mode");
  return detail::single(detail::call(kOp, self, other, rounding_mode, out));
}

inline at::Tensor div_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::div", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor div_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other,
                          std::optional<std::string_view> rounding_mode) {
  static const auto kOp = detail::find("tk::div", "Scalar_mode_out");
  return detail::single(detail::call(kOp, self, other, rounding_mode, out));
}

inline at::Tensor div_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::div_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor div_(const at::Tensor& self, const at::Tensor& other,
                       std::optional<std::string_view> rounding_mode) {
  static const auto kOp = detail::find("tk::div_", "Tensor_mode");
  return detail::single(detail::call(kOp, self, other, rounding_mode));
}

inline at::Tensor div_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::div_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor div_(const at::Tensor& self, const at::Scalar& other,
                       std::optional<std::string_view> rounding_mode) {
  static const auto kOp = detail::find("tk::div_", "Scalar_mode");
  return detail::single(detail::call(kOp, self, other, rounding_mode));
}

inline at::Tensor elu(const at::Tensor& self, const at::Scalar& alpha = 1,
                      const at::Scalar& scale = 1, const at::Scalar& input_scale = 1) {
  static const auto kOp = detail::find("tk::elu", "");
  return detail::single(detail::call(kOp, self, alpha, scale, input_scale));
}

inline at::Tensor elu_out(const at::Tensor& out, const at::Tensor& self,
                          const at::Scalar& alpha = 1, const at::Scalar& scale = 1,
                          const at::Scalar& input_scale = 1) {
  static const auto kOp = detail::find("tk::elu", "out");
  return detail::single(detail::call(kOp, self, alpha, scale, input_scale, out));
}

inline at::Tensor elu_(const at::Tensor& self, const at::Scalar& alpha = 1,
                       const at::Scalar& scale = 1, const at::Scalar& input_scale = 1) {
  static const auto kOp = detail::find("tk::elu_", "");
  return detail::single(detail::call(kOp, self, alpha, scale, input_scale));
}

inline at::Tensor eq(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::eq", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor eq(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::eq", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor eq_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::eq", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor eq_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::eq", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor eq_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::eq_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor eq_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::eq_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor erf(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::erf", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor erf_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::erf", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor erf_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::erf_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor erfc(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::erfc", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor erfc_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::erfc", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor erfc_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::erfc_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor exp(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::exp", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor exp_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::exp", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor exp2(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::exp2", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor exp2_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::exp2", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor exp2_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::exp2_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor exp_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::exp_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor expm1(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::expm1", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor expm1_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::expm1", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor expm1_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::expm1_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor fill(const at::Tensor& self, const at::Tensor& value) {
  static const auto kOp = detail::find("tk::fill", "Tensor");
  return detail::single(detail::call(kOp, self, value));
}

inline at::Tensor fill(const at::Tensor& self, const at::Scalar& value) {
  static const auto kOp = detail::find("tk::fill", "Scalar");
  return detail::single(detail::call(kOp, self, value));
}

inline at::Tensor fill_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& value) {
  static const auto kOp = detail::find("tk::fill", "Tensor_out");
  return detail::single(detail::call(kOp, self, value, out));
}

inline at::Tensor fill_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& value) {
  static const auto kOp = detail::find("tk::fill", "Scalar_out");
  return detail::single(detail::call(kOp, self, value, out));
}

inline at::Tensor fill_(const at::Tensor& self, const at::Tensor& value) {
  static const auto kOp = detail::find("tk::fill_", "Tensor");
  return detail::single(detail::call(kOp, self, value));
}

inline at::Tensor fill_(const at::Tensor& self, const at::Scalar& value) {
  static const auto kOp = detail::find("tk::fill_", "Scalar");
  return detail::single(detail::call(kOp, self, value));
}

inline at::Tensor floor(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::floor", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor floor_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::floor", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor floor_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::floor_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor floor_divide(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::floor_divide", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor floor_divide(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::floor_divide", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor floor_divide_out(const at::Tensor& out, const at::Tensor& self,
                                   const at::Tensor& other) {
  static const auto kOp = detail::find("tk::floor_divide", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor floor_divide_out(const at::Tensor& out, const at::Tensor& self,
                                   const at::Scalar& other) {
  static const auto kOp = detail::find("tk::floor_divide", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor floor_divide_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::floor_divide_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor floor_divide_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::floor_divide_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor fmod(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::fmod", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor fmod(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::fmod", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor fmod_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::fmod", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor fmod_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::fmod", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor fmod_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::fmod_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor fmod_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::fmod_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor frac(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::frac", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor frac_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::frac", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor frac_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::frac_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor ge(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::ge", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor ge(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::ge", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor ge_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::ge", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor ge_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::ge", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor ge_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::ge_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor ge_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::ge_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor gelu(const at::Tensor& self, std::string_view approximate = "none") {
  static const auto kOp = detail::find("tk::gelu", "");
  return detail::single(detail::call(kOp, self, approximate));
}

inline at::Tensor gelu_out(const at::Tensor& out, const at::Tensor& self,
                           std::string_view approximate = "none") {
  static const auto kOp = detail::find("tk::gelu", "out");
  return detail::single(detail::call(kOp, self, approximate, out));
}

inline at::Tensor gelu_(const at::Tensor& self, std::string_view approximate = "none") {
  static const auto kOp = detail::find("tk::gelu_", "");
  return detail::single(detail::call(kOp, self, approximate));
}

inline at::Tensor group_norm(const at::Tensor& input, int64_t num_groups,
                             const std::optional<at::Tensor>& weight = {},
                             const std::optional<at::Tensor>& bias = {}, double eps = 1e-05,
                             bool cudnn_enabled = true) {
  static const auto kOp = detail::find("tk::group_norm", "");
  return detail::single(detail::call(kOp, input, num_groups, weight, bias, eps, cudnn_enabled));
}

inline at::Tensor gt(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::gt", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor gt(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::gt", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor gt_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::gt", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor gt_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::gt", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor gt_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::gt_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor gt_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::gt_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor hardsigmoid(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::hardsigmoid", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor hardsigmoid_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::hardsigmoid", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor hardsigmoid_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::hardsigmoid_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor hardswish(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::hardswish", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor hardswish_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::hardswish", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor hardswish_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::hardswish_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor hardtanh(const at::Tensor& self, const at::Scalar& min_val = -1,
                           const at::Scalar& max_val = 1) {
  static const auto kOp = detail::find("tk::hardtanh", "");
  return detail::single(detail::call(kOp, self, min_val, max_val));
}

inline at::Tensor hardtanh_out(const at::Tensor& out, const at::Tensor& self,
                               const at::Scalar& min_val = -1, const at::Scalar& max_val = 1) {
  static const auto kOp = detail::find("tk::hardtanh", "out");
  return detail::single(detail::call(kOp, self, min_val, max_val, out));
}

inline at::Tensor hardtanh_(const at::Tensor& self, const at::Scalar& min_val = -1,
                            const at::Scalar& max_val = 1) {
  static const auto kOp = detail::find("tk::hardtanh_", "");
  return detail::single(detail::call(kOp, self, min_val, max_val));
}

inline at::Tensor isfinite(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isfinite", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor isinf(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isinf", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor isinf_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isinf", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor isnan(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isnan", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor isnan_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isnan", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor isneginf(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isneginf", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor isneginf_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isneginf", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor isposinf(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isposinf", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor isposinf_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::isposinf", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor layer_norm(const at::Tensor& input, at::IntArrayRef normalized_shape,
                             const std::optional<at::Tensor>& weight = {},
                             const std::optional<at::Tensor>& bias = {}, double eps = 1e-05,
                             bool cudnn_enable = true) {
  static const auto kOp = detail::find("tk::layer_norm", "");
  return detail::single(
      detail::call(kOp, input, normalized_shape, weight, bias, eps, cudnn_enable));
}

inline at::Tensor le(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::le", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor le(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::le", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor le_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::le", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor le_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::le", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor le_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::le_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor le_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::le_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor leaky_relu(const at::Tensor& self, const at::Scalar& negative_slope = 0.01) {
  static const auto kOp = detail::find("tk::leaky_relu", "");
  return detail::single(detail::call(kOp, self, negative_slope));
}

inline at::Tensor leaky_relu_out(const at::Tensor& out, const at::Tensor& self,
                                 const at::Scalar& negative_slope = 0.01) {
  static const auto kOp = detail::find("tk::leaky_relu", "out");
  return detail::single(detail::call(kOp, self, negative_slope, out));
}

inline at::Tensor leaky_relu_(const at::Tensor& self, const at::Scalar& negative_slope = 0.01) {
  static const auto kOp = detail::find("tk::leaky_relu_", "");
  return detail::single(detail::call(kOp, self, negative_slope));
}

inline at::Tensor lerp(const at::Tensor& self, const at::Tensor& end, const at::Tensor& weight) {
  static const auto kOp = detail::find("tk::lerp", "Tensor");
  return detail::single(detail::call(kOp, self, end, weight));
}

inline at::Tensor lerp(const at::Tensor& self, const at::Tensor& end, const at::Scalar& weight) {
  static const auto kOp = detail::find("tk::lerp", "Scalar");
  return detail::single(detail::call(kOp, self, end, weight));
}

inline at::Tensor lerp_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& end,
                           const at::Tensor& weight) {
  static const auto kOp = detail::find("tk::lerp", "Tensor_out");
  return detail::single(detail::call(kOp, self, end, weight, out));
}

inline at::Tensor lerp_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& end,
                           const at::Scalar& weight) {
  static const auto kOp = detail::find("tk::lerp", "Scalar_out");
  return detail::single(detail::call(kOp, self, end, weight, out));
}

inline at::Tensor lerp_(const at::Tensor& self, const at::Tensor& end, const at::Tensor& weight) {
  static const auto kOp = detail::find("tk::lerp_", "Tensor");
  return detail::single(detail::call(kOp, self, end, weight));
}

inline at::Tensor lerp_(const at::Tensor& self, const at::Tensor& end, const at::Scalar& weight) {
  static const auto kOp = detail::find("tk::lerp_", "Scalar");
  return detail::single(detail::call(kOp, self, end, weight));
}

inline at::Tensor linalg_vector_norm(const at::Tensor& self, const at::Scalar& ord = 2,
                                     at::OptionalIntArrayRef dim = {}, bool keepdim = false,
                                     std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::linalg_vector_norm", "");
  return detail::single(detail::call(kOp, self, ord, dim, keepdim, dtype));
}

inline at::Tensor linalg_vector_norm_out(const at::Tensor& out, const at::Tensor& self,
                                         const at::Scalar& ord = 2,
                                         at::OptionalIntArrayRef dim = {}, bool keepdim = false,
                                         std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::linalg_vector_norm", "out");
  return detail::single(detail::call(kOp, self, ord, dim, keepdim, dtype, out));
}

inline at::Tensor log(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor log10(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log10", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log10_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log10", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor log10_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log10_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log1p(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log1p", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log1p_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log1p", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor log1p_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log1p_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log2(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log2", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log2_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log2", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor log2_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log2_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log_sigmoid(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log_sigmoid", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor log_sigmoid_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::log_sigmoid", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor log_softmax(const at::Tensor& self, int64_t dim,
                              std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::log_softmax", "int");
  return detail::single(detail::call(kOp, self, dim, dtype));
}

inline at::Tensor log_softmax_out(const at::Tensor& out, const at::Tensor& self, int64_t dim,
                                  std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::log_softmax", "int_out");
  return detail::single(detail::call(kOp, self, dim, dtype, out));
}

inline at::Tensor logical_and(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_and", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor logical_and_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_and", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor logical_and_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_and_", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor logical_not(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::logical_not", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor logical_not_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::logical_not", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor logical_not_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::logical_not_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor logical_or(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_or", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor logical_or_out(const at::Tensor& out, const at::Tensor& self,
                                 const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_or", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor logical_or_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_or_", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor logical_xor(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_xor", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor logical_xor_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_xor", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor logical_xor_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::logical_xor_", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor lt(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::lt", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor lt(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::lt", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor lt_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::lt", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor lt_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::lt", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor lt_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::lt_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor lt_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::lt_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor masked_fill(const at::Tensor& self, const at::Tensor& mask,
                              const at::Tensor& value) {
  static const auto kOp = detail::find("tk::masked_fill", "Tensor");
  return detail::single(detail::call(kOp, self, mask, value));
}

inline at::Tensor masked_fill(const at::Tensor& self, const at::Tensor& mask,
                              const at::Scalar& value) {
  static const auto kOp = detail::find("tk::masked_fill", "Scalar");
  return detail::single(detail::call(kOp, self, mask, value));
}

inline at::Tensor masked_fill_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Tensor& mask, const at::Tensor& value) {
  static const auto kOp = detail::find("tk::masked_fill", "Tensor_out");
  return detail::single(detail::call(kOp, self, mask, value, out));
}

inline at::Tensor masked_fill_out(const at::Tensor& out, const at::Tensor& self,
                                  const at::Tensor& mask, const at::Scalar& value) {
  static const auto kOp = detail::find("tk::masked_fill", "Scalar_out");
  return detail::single(detail::call(kOp, self, mask, value, out));
}

inline at::Tensor masked_fill_(const at::Tensor& self, const at::Tensor& mask,
                               const at::Tensor& value) {
  static const auto kOp = detail::find("tk::masked_fill_", "Tensor");
  return detail::single(detail::call(kOp, self, mask, value));
}

inline at::Tensor masked_fill_(const at::Tensor& self, const at::Tensor& mask,
                               const at::Scalar& value) {
  static const auto kOp = detail::find("tk::masked_fill_", "Scalar");
  return detail::single(detail::call(kOp, self, mask, value));
}

inline at::Tensor max(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::max", "other");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor max_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::max", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor max(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::max", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor max_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::max", "unary_out");
  return detail::single(detail::call(kOp, self, out));
}

inline detail::Pair max(const at::Tensor& self, int64_t dim, bool keepdim = false) {
  static const auto kOp = detail::find("tk::max", "dim");
  return detail::pair(detail::call(kOp, self, dim, keepdim));
}

inline detail::Pair max_out(const at::Tensor& max, const at::Tensor& max_values,
                            const at::Tensor& self, int64_t dim, bool keepdim = false) {
  static const auto kOp = detail::find("tk::max", "dim_max");
  return detail::pair(detail::call(kOp, self, dim, keepdim, max, max_values));
}

inline at::Tensor maximum(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::maximum", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor maximum_out(const at::Tensor& out, const at::Tensor& self,
                              const at::Tensor& other) {
  static const auto kOp = detail::find("tk::maximum", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor mean(const at::Tensor& self, at::OptionalIntArrayRef dim, bool keepdim = false,
                       std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::mean", "dim");
  return detail::single(detail::call(kOp, self, dim, keepdim, dtype));
}

inline at::Tensor mean(const at::Tensor& self, std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::mean", "");
  return detail::single(detail::call(kOp, self, dtype));
}

inline at::Tensor mean_out(const at::Tensor& out, const at::Tensor& self,
                           at::OptionalIntArrayRef dim, bool keepdim = false,
                           std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::mean", "out");
  return detail::single(detail::call(kOp, self, dim, keepdim, dtype, out));
}

inline at::Tensor mean_out(const at::Tensor& out, const at::Tensor& self,
                           std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::mean", "dtype_out");
  return detail::single(detail::call(kOp, self, dtype, out));
}

inline at::Tensor min(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::min", "other");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor min_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::min", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor min(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::min", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor min_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::min", "unary_out");
  return detail::single(detail::call(kOp, self, out));
}

inline detail::Pair min(const at::Tensor& self, int64_t dim, bool keepdim = false) {
  static const auto kOp = detail::find("tk::min", "dim");
  return detail::pair(detail::call(kOp, self, dim, keepdim));
}

inline detail::Pair min_out(const at::Tensor& min, const at::Tensor& min_indices,
                            const at::Tensor& self, int64_t dim, bool keepdim = false) {
  static const auto kOp = detail::find("tk::min", "dim_min");
  return detail::pair(detail::call(kOp, self, dim, keepdim, min, min_indices));
}

inline at::Tensor minimum(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::minimum", "");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor minimum_out(const at::Tensor& out, const at::Tensor& self,
                              const at::Tensor& other) {
  static const auto kOp = detail::find("tk::minimum", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor mish(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::mish", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor mish_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::mish", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor mish_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::mish_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor mul(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::mul", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor mul(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::mul", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor mul_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::mul", "out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor mul_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::mul", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor mul_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::mul_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor mul_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::mul_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor nan_to_num(const at::Tensor& self, std::optional<double> nan = {},
                             std::optional<double> posinf = {}, std::optional<double> neginf = {}) {
  static const auto kOp = detail::find("tk::nan_to_num", "");
  return detail::single(detail::call(kOp, self, nan, posinf, neginf));
}

inline at::Tensor nan_to_num_out(const at::Tensor& out, const at::Tensor& self,
                                 std::optional<double> nan = {}, std::optional<double> posinf = {},
                                 std::optional<double> neginf = {}) {
  static const auto kOp = detail::find("tk::nan_to_num", "out");
  return detail::single(detail::call(kOp, self, nan, posinf, neginf, out));
}

inline at::Tensor nan_to_num_(const at::Tensor& self, std::optional<double> nan = {},
                              std::optional<double> posinf = {},
                              std::optional<double> neginf = {}) {
  static const auto kOp = detail::find("tk::nan_to_num_", "");
  return detail::single(detail::call(kOp, self, nan, posinf, neginf));
}

inline at::Tensor ne(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::ne", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor ne(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::ne", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor ne_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::ne", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor ne_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::ne", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor ne_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::ne_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor ne_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::ne_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor neg(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::neg", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor neg_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::neg", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor neg_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::neg_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor pow(const at::Tensor& self, const at::Tensor& exponent) {
  static const auto kOp = detail::find("tk::pow", "Tensor_Tensor");
  return detail::single(detail::call(kOp, self, exponent));
}

inline at::Tensor pow(const at::Tensor& self, const at::Scalar& exponent) {
  static const auto kOp = detail::find("tk::pow", "Tensor_Scalar");
  return detail::single(detail::call(kOp, self, exponent));
}

inline at::Tensor pow(const at::Scalar& self, const at::Tensor& exponent) {
  static const auto kOp = detail::find("tk::pow", "Scalar");
  return detail::single(detail::call(kOp, self, exponent));
}

inline at::Tensor pow_out(const at::Tensor& out, const at::Tensor& self,
                          const at::Tensor& exponent) {
  static const auto kOp = detail::find("tk::pow", "Tensor_Tensor_out");
  return detail::single(detail::call(kOp, self, exponent, out));
}

inline at::Tensor pow_out(const at::Tensor& out, const at::Tensor& self,
                          const at::Scalar& exponent) {
  static const auto kOp = detail::find("tk::pow", "Tensor_Scalar_out");
  return detail::single(detail::call(kOp, self, exponent, out));
}

inline at::Tensor pow_out(const at::Tensor& out, const at::Scalar& self,
                          const at::Tensor& exponent) {
  static const auto kOp = detail::find("tk::pow", "Scalar_out");
  return detail::single(detail::call(kOp, self, exponent, out));
}

inline at::Tensor pow_(const at::Tensor& self, const at::Tensor& exponent) {
  static const auto kOp = detail::find("tk::pow_", "Tensor");
  return detail::single(detail::call(kOp, self, exponent));
}

inline at::Tensor pow_(const at::Tensor& self, const at::Scalar& exponent) {
  static const auto kOp = detail::find("tk::pow_", "Scalar");
  return detail::single(detail::call(kOp, self, exponent));
}

inline at::Tensor prod(const at::Tensor& self, std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::prod", "");
  return detail::single(detail::call(kOp, self, dtype));
}

inline at::Tensor prod(const at::Tensor& self, int64_t dim, bool keepdim = false,
                       std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::prod", "dim_int");
  return detail::single(detail::call(kOp, self, dim, keepdim, dtype));
}

inline at::Tensor prod_out(const at::Tensor& out, const at::Tensor& self, int64_t dim,
                           bool keepdim = false, std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::prod", "int_out");
  return detail::single(detail::call(kOp, self, dim, keepdim, dtype, out));
}

inline at::Tensor prod_out(const at::Tensor& out, const at::Tensor& self,
                           std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::prod", "out");
  return detail::single(detail::call(kOp, self, dtype, out));
}

inline at::Tensor reciprocal(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::reciprocal", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor reciprocal_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::reciprocal", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor reciprocal_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::reciprocal_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor relu(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::relu", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor relu_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::relu", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor relu6(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::relu6", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor relu6_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::relu6_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor relu_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::relu_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor remainder(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::remainder", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor remainder(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::remainder", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor remainder(const at::Scalar& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::remainder", "Scalar_Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor remainder_out(const at::Tensor& out, const at::Tensor& self,
                                const at::Tensor& other) {
  static const auto kOp = detail::find("tk::remainder", "Tensor_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor remainder_out(const at::Tensor& out, const at::Tensor& self,
                                const at::Scalar& other) {
  static const auto kOp = detail::find("tk::remainder", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, out));
}

inline at::Tensor remainder_(const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::remainder_", "Tensor");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor remainder_(const at::Tensor& self, const at::Scalar& other) {
  static const auto kOp = detail::find("tk::remainder_", "Scalar");
  return detail::single(detail::call(kOp, self, other));
}

inline at::Tensor rms_norm(const at::Tensor& input, at::IntArrayRef normalized_shape,
                           const std::optional<at::Tensor>& weight = {},
                           std::optional<double> eps = {}) {
  static const auto kOp = detail::find("tk::rms_norm", "");
  return detail::single(detail::call(kOp, input, normalized_shape, weight, eps));
}

inline at::Tensor round(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::round", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor round(const at::Tensor& self, int64_t decimals) {
  static const auto kOp = detail::find("tk::round", "decimals");
  return detail::single(detail::call(kOp, self, decimals));
}

inline at::Tensor round_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::round", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor round_out(const at::Tensor& out, const at::Tensor& self, int64_t decimals) {
  static const auto kOp = detail::find("tk::round", "decimals_out");
  return detail::single(detail::call(kOp, self, decimals, out));
}

inline at::Tensor round_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::round_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor round_(const at::Tensor& self, int64_t decimals) {
  static const auto kOp = detail::find("tk::round_", "decimals");
  return detail::single(detail::call(kOp, self, decimals));
}

inline at::Tensor rsqrt(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::rsqrt", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor rsqrt_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::rsqrt", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor rsqrt_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::rsqrt_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor rsub(const at::Tensor& self, const at::Tensor& other,
                       const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::rsub", "Tensor");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor rsub(const at::Tensor& self, const at::Scalar& other,
                       const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::rsub", "Scalar");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor sgn(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sgn", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sgn_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sgn", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor sgn_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sgn_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sigmoid(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sigmoid", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sigmoid_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sigmoid", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor sigmoid_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sigmoid_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sign(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sign", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sign_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sign", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor sign_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sign_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor signbit(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::signbit", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor signbit_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::signbit", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor silu(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::silu", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor silu_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::silu", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor silu_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::silu_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sin(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sin", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sin_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sin", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor sin_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sin_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor softmax(const at::Tensor& self, int64_t dim,
                          std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::softmax", "int");
  return detail::single(detail::call(kOp, self, dim, dtype));
}

inline at::Tensor softmax_out(const at::Tensor& out, const at::Tensor& self, int64_t dim,
                              std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::softmax", "int_out");
  return detail::single(detail::call(kOp, self, dim, dtype, out));
}

inline at::Tensor softplus(const at::Tensor& self, const at::Scalar& beta = 1,
                           const at::Scalar& threshold = 20) {
  static const auto kOp = detail::find("tk::softplus", "");
  return detail::single(detail::call(kOp, self, beta, threshold));
}

inline at::Tensor softplus_out(const at::Tensor& out, const at::Tensor& self,
                               const at::Scalar& beta = 1, const at::Scalar& threshold = 20) {
  static const auto kOp = detail::find("tk::softplus", "out");
  return detail::single(detail::call(kOp, self, beta, threshold, out));
}

inline at::Tensor sqrt(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sqrt", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor sqrt_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sqrt", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor sqrt_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::sqrt_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor std(const at::Tensor& self, at::OptionalIntArrayRef dim = {},
                      const std::optional<at::Scalar>& correction = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::std", "correction");
  return detail::single(detail::call(kOp, self, dim, correction, keepdim));
}

inline at::Tensor std_out(const at::Tensor& out, const at::Tensor& self,
                          at::OptionalIntArrayRef dim = {},
                          const std::optional<at::Scalar>& correction = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::std", "correction_out");
  return detail::single(detail::call(kOp, self, dim, correction, keepdim, out));
}

inline at::Tensor std(const at::Tensor& self, bool unbiased = true) {
  static const auto kOp = detail::find("tk::std", "");
  return detail::single(detail::call(kOp, self, unbiased));
}

inline at::Tensor std(const at::Tensor& self, at::OptionalIntArrayRef dim, bool unbiased = true,
                      bool keepdim = false) {
  static const auto kOp = detail::find("tk::std", "dim");
  return detail::single(detail::call(kOp, self, dim, unbiased, keepdim));
}

inline at::Tensor std_out(const at::Tensor& out, const at::Tensor& self,
                          at::OptionalIntArrayRef dim, bool unbiased = true, bool keepdim = false) {
  static const auto kOp = detail::find("tk::std", "out");
  return detail::single(detail::call(kOp, self, dim, unbiased, keepdim, out));
}

inline detail::Pair std_mean(const at::Tensor& self, at::OptionalIntArrayRef dim = {},
                             const std::optional<at::Scalar>& correction = {},
                             bool keepdim = false) {
  static const auto kOp = detail::find("tk::std_mean", "correction");
  return detail::pair(detail::call(kOp, self, dim, correction, keepdim));
}

inline detail::Pair std_mean(const at::Tensor& self, bool unbiased = true) {
  static const auto kOp = detail::find("tk::std_mean", "");
  return detail::pair(detail::call(kOp, self, unbiased));
}

inline detail::Pair std_mean(const at::Tensor& self, at::OptionalIntArrayRef dim,
                             bool unbiased = true, bool keepdim = false) {
  static const auto kOp = detail::find("tk::std_mean", "dim");
  return detail::pair(detail::call(kOp, self, dim, unbiased, keepdim));
}

inline at::Tensor sub(const at::Tensor& self, const at::Tensor& other,
                      const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::sub", "Tensor");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor sub(const at::Tensor& self, const at::Scalar& other,
                      const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::sub", "Scalar");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor sub_out(const at::Tensor& out, const at::Tensor& self, const at::Tensor& other,
                          const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::sub", "out");
  return detail::single(detail::call(kOp, self, other, alpha, out));
}

inline at::Tensor sub_out(const at::Tensor& out, const at::Tensor& self, const at::Scalar& other,
                          const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::sub", "Scalar_out");
  return detail::single(detail::call(kOp, self, other, alpha, out));
}

inline at::Tensor sub_(const at::Tensor& self, const at::Tensor& other,
                       const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::sub_", "Tensor");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor sub_(const at::Tensor& self, const at::Scalar& other,
                       const at::Scalar& alpha = 1) {
  static const auto kOp = detail::find("tk::sub_", "Scalar");
  return detail::single(detail::call(kOp, self, other, alpha));
}

inline at::Tensor sum(const at::Tensor& self, at::OptionalIntArrayRef dim, bool keepdim = false,
                      std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::sum", "dim_IntList");
  return detail::single(detail::call(kOp, self, dim, keepdim, dtype));
}

inline at::Tensor sum(const at::Tensor& self, std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::sum", "");
  return detail::single(detail::call(kOp, self, dtype));
}

inline at::Tensor sum_out(const at::Tensor& out, const at::Tensor& self,
                          at::OptionalIntArrayRef dim, bool keepdim = false,
                          std::optional<at::ScalarType> dtype = {}) {
  static const auto kOp = detail::find("tk::sum", "IntList_out");
  return detail::single(detail::call(kOp, self, dim, keepdim, dtype, out));
}

inline at::Tensor tan(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::tan", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor tan_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::tan", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor tan_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::tan_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor tanh(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::tanh", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor tanh_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::tanh", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor tanh_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::tanh_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor threshold(const at::Tensor& self, const at::Scalar& threshold,
                            const at::Scalar& value) {
  static const auto kOp = detail::find("tk::threshold", "");
  return detail::single(detail::call(kOp, self, threshold, value));
}

inline at::Tensor threshold_out(const at::Tensor& out, const at::Tensor& self,
                                const at::Scalar& threshold, const at::Scalar& value) {
  static const auto kOp = detail::find("tk::threshold", "out");
  return detail::single(detail::call(kOp, self, threshold, value, out));
}

inline at::Tensor threshold_(const at::Tensor& self, const at::Scalar& threshold,
                             const at::Scalar& value) {
  static const auto kOp = detail::find("tk::threshold_", "");
  return detail::single(detail::call(kOp, self, threshold, value));
}

inline at::Tensor trunc(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::trunc", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor trunc_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::trunc", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor trunc_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::trunc_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor var(const at::Tensor& self, at::OptionalIntArrayRef dim = {},
                      const std::optional<at::Scalar>& correction = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::var", "correction");
  return detail::single(detail::call(kOp, self, dim, correction, keepdim));
}

inline at::Tensor var_out(const at::Tensor& out, const at::Tensor& self,
                          at::OptionalIntArrayRef dim = {},
                          const std::optional<at::Scalar>& correction = {}, bool keepdim = false) {
  static const auto kOp = detail::find("tk::var", "correction_out");
  return detail::single(detail::call(kOp, self, dim, correction, keepdim, out));
}

inline at::Tensor var(const at::Tensor& self, bool unbiased = true) {
  static const auto kOp = detail::find("tk::var", "");
  return detail::single(detail::call(kOp, self, unbiased));
}

inline at::Tensor var(const at::Tensor& self, at::OptionalIntArrayRef dim, bool unbiased = true,
                      bool keepdim = false) {
  static const auto kOp = detail::find("tk::var", "dim");
  return detail::single(detail::call(kOp, self, dim, unbiased, keepdim));
}

inline at::Tensor var_out(const at::Tensor& out, const at::Tensor& self,
                          at::OptionalIntArrayRef dim, bool unbiased = true, bool keepdim = false) {
  static const auto kOp = detail::find("tk::var", "out");
  return detail::single(detail::call(kOp, self, dim, unbiased, keepdim, out));
}

inline detail::Pair var_mean(const at::Tensor& self, at::OptionalIntArrayRef dim = {},
                             const std::optional<at::Scalar>& correction = {},
                             bool keepdim = false) {
  static const auto kOp = detail::find("tk::var_mean", "correction");
  return detail::pair(detail::call(kOp, self, dim, correction, keepdim));
}

inline detail::Pair var_mean(const at::Tensor& self, bool unbiased = true) {
  static const auto kOp = detail::find("tk::var_mean", "");
  return detail::pair(detail::call(kOp, self, unbiased));
}

inline detail::Pair var_mean(const at::Tensor& self, at::OptionalIntArrayRef dim,
                             bool unbiased = true, bool keepdim = false) {
  static const auto kOp = detail::find("tk::var_mean", "dim");
  return detail::pair(detail::call(kOp, self, dim, unbiased, keepdim));
}

inline at::Tensor where(const at::Tensor& condition, const at::Tensor& self,
                        const at::Tensor& other) {
  static const auto kOp = detail::find("tk::where", "self");
  return detail::single(detail::call(kOp, condition, self, other));
}

inline at::Tensor where(const at::Tensor& condition, const at::Tensor& self,
                        const at::Scalar& other) {
  static const auto kOp = detail::find("tk::where", "ScalarOther");
  return detail::single(detail::call(kOp, condition, self, other));
}

inline at::Tensor where(const at::Tensor& condition, const at::Scalar& self,
                        const at::Tensor& other) {
  static const auto kOp = detail::find("tk::where", "ScalarSelf");
  return detail::single(detail::call(kOp, condition, self, other));
}

inline at::Tensor where(const at::Tensor& condition, const at::Scalar& self,
                        const at::Scalar& other) {
  static const auto kOp = detail::find("tk::where", "Scalar");
  return detail::single(detail::call(kOp, condition, self, other));
}

inline at::Tensor where_out(const at::Tensor& out, const at::Tensor& condition,
                            const at::Tensor& self, const at::Tensor& other) {
  static const auto kOp = detail::find("tk::where", "self_out");
  return detail::single(detail::call(kOp, condition, self, other, out));
}

inline at::Tensor zero(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::zero", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor zero_out(const at::Tensor& out, const at::Tensor& self) {
  static const auto kOp = detail::find("tk::zero", "out");
  return detail::single(detail::call(kOp, self, out));
}

inline at::Tensor zero_(const at::Tensor& self) {
  static const auto kOp = detail::find("tk::zero_", "");
  return detail::single(detail::call(kOp, self));
}

inline at::Tensor align(const at::Tensor& other, const at::Tensor& self, int64_t axis) {
  static const auto kOp = detail::find("tk::align", "");
  return detail::single(detail::call(kOp, other, self, axis));
}

}  // namespace tk
