#include "cuda/loaded_kernel.h"

#include <algorithm>

namespace tk::cuda {
namespace {

// The null stream, PyTorch's default, cannot capture, which spares most launches the question.
bool is_capturing(const Driver& driver, Stream stream) {
  if (stream == nullptr) return false;
  int status = 0;
  driver.check(driver.is_capturing(stream, &status), "asking about a stream");
  return status != 0;
}

}  // namespace

void Unloader::hold_until_idle(Queue queue, SharedLibrary library) {
  const std::scoped_lock lock(mutex_);
  waiting_[queue].push_back(std::move(library));
}

void Unloader::hold_for_good(SharedLibrary library) {
  const std::scoped_lock lock(mutex_);
  permanent_.push_back(std::move(library));
}

void Unloader::poll(Queue queue) {
  std::vector<SharedLibrary> finished;  // outlives the lock: unloading may take its time
  const std::scoped_lock lock(mutex_);
  const auto found = waiting_.find(queue);
  if (found == waiting_.end()) return;
  const RelaxedCapture relaxed(driver_);
  if (driver_.query_stream(queue.stream) != 0) return;
  finished = std::move(found->second);
  waiting_.erase(found);
}

LoadedKernel::LoadedKernel(const Driver& driver, const Source& source, const std::string& image,
                           std::shared_ptr<Unloader> unloader)
    : driver_(driver), unloader_(std::move(unloader)), threads_(source.threads) {
  const RelaxedCapture relaxed(driver);
  Library library = nullptr;
  driver.check(driver.load(&library, image.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
               "loading a kernel");
  library_.reset(library, [&driver](Library unused) {
    const RelaxedCapture relaxed(driver);
    std::ignore = driver.unload(unused);
  });
  driver.check(driver.entry(&entry_, library, source.name.c_str()), "finding a kernel");
  // Loading is lazy. This has it happen here, and not in a launch that is being captured.
  Function function = nullptr;
  driver.check(driver.function(&function, entry_), "loading a kernel");
}

LoadedKernel::~LoadedKernel() {
  if (captured_) unloader_->hold_for_good(library_);
  for (const Queue& queue : queues_) unloader_->hold_until_idle(queue, library_);
}

void LoadedKernel::prepare_launch(Queue queue) {
  if (is_capturing(driver_, queue.stream)) {
    captured_ = true;
    return;
  }
  unloader_->poll(queue);
  const std::scoped_lock lock(mutex_);
  if (std::ranges::find(queues_, queue) == queues_.end()) queues_.push_back(queue);
}

}  // namespace tk::cuda
