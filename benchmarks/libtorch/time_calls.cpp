// Times tk's C++ functions beside ATen's, on small and large tensors, on the device that is named,
// or else on the CPU and on CUDA.

#include <ATen/ATen.h>
#include <c10/util/env.h>
#include <tkops/ops.h>
#include <torch/cuda.h>

#include <algorithm>
#include <chrono>
#include <format>
#include <fstream>
#include <functional>
#include <iostream>

namespace {

using Function = std::function<at::Tensor()>;

struct Size {
  int64_t rows;
  int64_t columns;
  int calls;           // in one burst
  bool awaits_device;  // without this, the time is the host's
};

// Small calls come in bursts too short to fill the device's queue.
constexpr Size kSmall{16, 64, 200, false};
constexpr Size kLarge{8191, 4099, 2, true};
constexpr size_t kRounds = 21;

double microseconds(const Function& function, const Size& size, at::Device device) {
  if (device.is_cuda()) torch::cuda::synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < size.calls; ++call) function();
  if (device.is_cuda() && size.awaits_device) torch::cuda::synchronize();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
             .count() /
         size.calls;
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// As record() in benchmarks/results.py.
void record(const Size& size, const char* label, double tk_time, double aten_time) {
  if (const auto path = c10::utils::get_env("TK_RESULT_ROWS")) {
    std::ofstream(*path, std::ios::app)
        << R"({"table": ")" << size.rows << " × " << size.columns << R"(, µs", "name": "`)" << label
        << R"(`", "tk": )" << std::fixed << tk_time << R"(, "ATen": )" << aten_time << "}\n";
  }
}

void time_calls(const Size& size, at::Device device) {
  const auto compare = [&](const char* label, const Function& ours, const Function& theirs) {
    std::vector<double> tk_times;
    std::vector<double> aten_times;
    while (tk_times.size() < kRounds) {
      tk_times.push_back(microseconds(ours, size, device));
      aten_times.push_back(microseconds(theirs, size, device));
    }
    const double tk_time = median(tk_times);
    const double aten_time = median(aten_times);
    std::cout << std::format("{:24} {:10.2f} {:10.2f} {:7.2f}\n", label, tk_time, aten_time,
                             tk_time / aten_time);
    record(size, label, tk_time, aten_time);
  };
  const at::Tensor x = at::rand({size.rows, size.columns}, device);
  const at::Tensor y = at::rand_like(x);
  const at::Tensor row = y[0];
  const at::Tensor transposed = y.t().contiguous().t();
  at::Tensor out = at::rand_like(x);

  std::cout << std::format(
      "\n{}, {} x {}: µs per call from C++, for tk and ATen, and their ratio\n", device.str(),
      size.rows, size.columns);
  compare("add(x, y)", [&] { return tk::add(x, y); }, [&] { return at::add(x, y); });
  compare("add(x, 2.0)", [&] { return tk::add(x, 2.0); }, [&] { return at::add(x, 2.0); });
  compare("add_(out, y)", [&] { return tk::add_(out, y); }, [&] { return out.add_(y); });
  compare(
      "add_out(out, x, y)", [&] { return tk::add_out(out, x, y); },
      [&] { return at::add_out(out, x, y); });
  compare("mul(x, row)", [&] { return tk::mul(x, row); }, [&] { return at::mul(x, row); });
  compare(
      "lt(x, transposed)", [&] { return tk::lt(x, transposed); },
      [&] { return at::lt(x, transposed); });
  compare(
      "clamp(x, 0.0, 6.0)", [&] { return tk::clamp(x, 0.0, 6.0); },
      [&] { return at::clamp(x, 0.0, 6.0); });
  compare("mean(x, {1})", [&] { return tk::mean(x, {1}); }, [&] { return at::mean(x, {1}); });
}

}  // namespace

int main(int argc, char** argv) try {
  for (const at::Device device : {at::kCUDA, at::kCPU}) {
    const bool wanted =
        argc > 1 ? device.str() == argv[1] : device.is_cpu() || torch::cuda::is_available();
    if (!wanted) continue;
    for (const Size& size : {kSmall, kLarge}) time_calls(size, device);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
