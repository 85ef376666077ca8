// A program that ends while Vulkan has work in hand, in the way that its argument names.
// test/test_vulkan_exit.py runs it.

#include <ATen/core/Tensor.h>
#include <ATen/ops/ones.h>
#include <tkops/devices.h>

#include <atomic>
#include <iostream>
#include <latch>
#include <thread>

namespace {

at::Tensor ones() { return at::ones({64, 64}).to(at::kVulkan); }

// Launches kernels that have not run before.
at::Tensor queue_new_kernels() { return ones().abs().pow(2.3).exp(); }

// Enough commands after the new kernels that these are submitted, too.
void submit_new_kernels() {
  const at::Tensor x = queue_new_kernels();
  for (int step = 0; step < 130; ++step) x.abs_();
}

// Keeps compiling, launching and reading.
void work(std::latch& started) {
  const at::Tensor x = ones();
  started.count_down();
  while (true) {
    for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16, at::kFloat, at::kDouble}) {
      std::ignore = x.to(dtype).pow(2.3).log().sum(0).cpu();
    }
  }
}

struct ReadAtExit {
  at::Tensor tensor;
  ~ReadAtExit() { std::cout << tensor.cpu()[0][0].item<float>() << '\n'; }
};

struct JoinedAtExit {
  std::atomic<bool> stop = false;
  std::thread thread;
  ~JoinedAtExit() {
    stop = true;
    stop.notify_one();
    thread.join();
  }
};

}  // namespace

int main(int /*argc*/, char** argv) try {
  const std::string_view way = argv[1];
  std::cout << tk::vulkan::device_count() << '\n';
  if (way == "queued") {
    std::ignore = ones().mul(2).cpu();
    queue_new_kernels();
  } else if (way == "submitted") {
    submit_new_kernels();
  } else if (way == "from_another_thread") {
    std::thread([] {
      submit_new_kernels();
      std::exit(0);
    }).join();
  } else if (way == "detached_threads") {
    static std::latch started(2);
    for (int count = 0; count < 2; ++count) std::thread([] { work(started); }).detach();
    started.wait();
    queue_new_kernels();
  } else if (way == "read_in_destructor") {
    static ReadAtExit reader;
    reader.tensor = queue_new_kernels();
  } else if (way == "joined_in_destructor") {
    static JoinedAtExit worker;
    worker.thread = std::thread([x = ones().abs().cpu().to(at::kVulkan)] {
      worker.stop.wait(false);
      std::ignore = x.abs().cpu();
    });
  } else {
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
