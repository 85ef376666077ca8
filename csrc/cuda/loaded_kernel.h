#pragma once

#include <map>

#include "cuda/driver.h"
#include "engine/backend.h"

namespace tk::cuda {

/// Where launches wait their turn. Each context has a null stream of its own.
struct Queue {
  Context context = nullptr;
  Stream stream = nullptr;

  auto operator<=>(const Queue&) const = default;
};

/// A library that is unloaded with its last owner.
using SharedLibrary = std::shared_ptr<OpaqueLibrary>;

/// Holds the code of destroyed kernels until the GPU is done with it. It never waits, and touches a
/// stream only when a launch shows that the stream still exists.
class Unloader {
 public:
  explicit Unloader(const Driver& driver) : driver_(driver) {}

  void hold_until_idle(Queue queue, SharedLibrary library);
  void hold_for_good(SharedLibrary library);

  /// Lets go of what waits for this queue, if it is idle. It must not be capturing a graph.
  void poll(Queue queue);

 private:
  const Driver& driver_;
  std::mutex mutex_;
  std::map<Queue, std::vector<SharedLibrary>> waiting_;
  std::vector<SharedLibrary> permanent_;
};

/// A kernel that the driver has loaded, and can launch in any context of its device.
class LoadedKernel final : public Kernel {
 public:
  LoadedKernel(const Driver& driver, const Source& source, const std::string& image,
               std::shared_ptr<Unloader> unloader);
  ~LoadedKernel() override;

  [[nodiscard]] Entry entry() const { return entry_; }
  [[nodiscard]] unsigned threads() const { return threads_; }

  /// A graph may replay it at any time, unseen.
  [[nodiscard]] bool is_permanent() const override { return captured_; }

  /// Notes where the kernel is about to run.
  void prepare_launch(Queue queue);

 private:
  const Driver& driver_;
  std::shared_ptr<Unloader> unloader_;
  SharedLibrary library_;
  Entry entry_ = nullptr;
  unsigned threads_;
  std::atomic<bool> captured_ = false;
  std::mutex mutex_;
  std::vector<Queue> queues_;
};

}  // namespace tk::cuda
