#include "vulkan/torch_private.h"

#include <torch/csrc/autograd/engine.h>

#include <thread>

namespace tk::vulkan {
namespace {

using torch::autograd::Engine;
using torch::autograd::ReadyQueue;
using ReadyQueues = std::vector<std::shared_ptr<ReadyQueue>>;

struct EngineInternals : Engine {
  static ReadyQueues& queues(Engine& engine) {
    return engine.*&EngineInternals::device_ready_queues_;
  }
};

}  // namespace

void add_autograd_threads(int devices) {
  Engine& engine = Engine::get_default_engine();
  engine.initialize_device_threads_pool();
  ReadyQueues& queues = EngineInternals::queues(engine);
  if (std::ssize(queues) >= devices) return;

  // A backward pass on another device reads the queues without a lock. So they move at most once,
  // to where there is room for all, and the old array stays allocated.
  constexpr size_t kRoom = 128;
  if (queues.capacity() < kRoom) {
    static auto* const kRetired = new ReadyQueues;
    kRetired->reserve(kRoom);
    kRetired->assign(queues.begin(), queues.end());
    queues.swap(*kRetired);
  }
  for (auto index = static_cast<int>(queues.size()); index < devices; ++index) {
    queues.push_back(std::make_shared<ReadyQueue>());
    std::thread(&Engine::thread_init, &engine, index, queues.back(), /*should_increment=*/false)
        .detach();
  }
}

}  // namespace tk::vulkan
