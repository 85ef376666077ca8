// Runs the model that save_model.py saved on each device, and checks it against the CPU.

#include <tkops/devices.h>
#include <tkops/ops.h>
#include <torch/cuda.h>
#include <torch/script.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: run_model MODEL.pt\n";
    return 2;
  }
  std::vector<at::Device> devices{at::kCPU};
  if (tk::vulkan::device_count() > 0) devices.emplace_back(at::kVulkan);
  if (torch::cuda::is_available()) devices.emplace_back(at::kCUDA);

  const at::NoGradGuard no_grad;
  torch::jit::Module model = torch::jit::load(argv[1], at::kCPU);
  at::manual_seed(0);
  const at::Tensor images = at::rand({2, 3, 64, 64});
  const auto classify = [&](at::Device device) {
    return tk::softmax(model.forward({images.to(device)}).toTensor(), 1).cpu();
  };
  const at::Tensor expected = classify(at::kCPU);
  at::globalContext().setAllowTF32CuDNN(false);

  bool all_agree = true;
  for (const at::Device device : devices) {
    model.to(device);
    bool agrees = true;
    for (int run = 0; run < 3; ++run) {  // TorchScript fuses from the second run on
      agrees &= classify(device).allclose(expected, /*rtol=*/1e-3);
    }
    std::cout << device << (agrees ? ": ok\n" : ": WRONG\n");
    all_agree &= agrees;
  }
  for (const auto& [name, count] : tk::vulkan::fallback_counts())
    std::cout << "vulkan left " << name << " to the CPU " << count << " times\n";
  return all_agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
