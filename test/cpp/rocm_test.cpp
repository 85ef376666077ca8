// A ROCm build of PyTorch calls AMD's GPUs "cuda". This program links no CUDA part of PyTorch, so
// it can stand in for one: with its hooks, and with one operator.

#include <ATen/EmptyTensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/ops/mul.h>
#include <c10/core/CPUAllocator.h>
#include <gtest/gtest.h>
#include <tkops/ops.h>
#include <torch/library.h>

#include "dispatch/accelerate.h"
#include "dispatch/fusion_scope.h"
#include "dispatch/run.h"
#include "ops/execute.h"

namespace at {
namespace {

struct CUDAHooks final : CUDAHooksInterface {
  explicit CUDAHooks(CUDAHooksArgs /*arguments*/) {}
  void init() const override {}
  [[nodiscard]] bool hasROCM() const override { return true; }
};

REGISTER_CUDA_HOOKS(CUDAHooks);
C10_REGISTER_GUARD_IMPL(CUDA, c10::impl::NoOpDeviceGuardImpl<kCUDA>);

}  // namespace
}  // namespace at

namespace tk::test {
namespace {

constexpr c10::DeviceType kGpu = c10::kCUDA;

at::Tensor on_gpu() {
  c10::DataPtr data = c10::GetCPUAllocator()->allocate(sizeof(float));
  data.unsafe_set_device({kGpu, 0});
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      c10::Storage(c10::Storage::use_byte_size_t(), sizeof(float), std::move(data)), keys_for(kGpu),
      caffe2::TypeMeta::Make<float>());
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous({1});
  return tensor;
}

class Rocm : public testing::Test {
 protected:
  Rocm() {
    library_.impl("mul.Tensor",
                  [this](const at::Tensor&, const at::Tensor&) { return twins_result = on_gpu(); });
  }

  at::Tensor x = on_gpu();
  at::Tensor twins_result;

 private:
  torch::Library library_{torch::Library::IMPL, "aten", c10::DispatchKey::CUDA, __FILE__, __LINE__};
};

TEST_F(Rocm, HasNoBackend) { EXPECT_EQ(backend_for(x.device()), nullptr); }

TEST_F(Rocm, OperatorsRunTheTwin) { EXPECT_TRUE(tk::mul(x, x).is_same(twins_result)); }

TEST_F(Rocm, DifferentiatedOperatorsRunTheTwin) {
  const at::Tensor result = tk::mul(x.requires_grad_(), x);
  EXPECT_TRUE(result.is_same(twins_result));
  EXPECT_TRUE(result.requires_grad());
}

TEST_F(Rocm, AccelerationLeavesAtenAlone) {
  const Acceleration acceleration;
  EXPECT_TRUE(at::mul(x, x).is_same(twins_result));
}

// TorchScript's fused groups are such scopes too.
TEST_F(Rocm, NothingIsFused) {
  const FusionScope scope;
  EXPECT_TRUE(at::mul(x, x).is_same(twins_result));
  EXPECT_TRUE(tk::mul(x, x).is_same(twins_result));
  scope.finish();
}

}  // namespace
}  // namespace tk::test
