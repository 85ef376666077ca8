// Runs the model that save_model.py saved on each device, and checks it against tk's C++ functions.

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
  const at::Tensor input = at::rand({8, 32, 13, 13});
  const at::Tensor scale = tk::align(model.attr("scale").toTensor(), input, 1);
  const at::Tensor expected = tk::mean(tk::clamp(tk::mul(input, scale), 0, 6), {2, 3});

  bool all_agree = true;
  for (const at::Device device : devices) {
    model.to(device);
    bool agrees = true;
    for (int run = 0; run < 3; ++run) {  // TorchScript fuses from the second run on
      agrees &= model.forward({input.to(device)}).toTensor().cpu().allclose(expected);
    }
    std::cout << device << (agrees ? ": ok\n" : ": WRONG\n");
    all_agree &= agrees;
  }
  return all_agree ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
