#pragma once

#include <deque>
#include <memory>

#include "vulkan/adapter.h"
#include "vulkan/interval.h"

namespace tk::vulkan {

/// Times a queue's commands with timestamp queries. The queue's lock guards it.
class Stopwatch {
 public:
  /// A batch's queries serve again `batches` later, so it must have been read by then.
  Stopwatch(const Adapter& adapter, const vk::raii::Device& device, uint32_t batches,
            uint32_t commands_per_batch);

  [[nodiscard]] const Clock& clock() const { return clock_; }

  /// These two go round a command of the batch that `interval` names.
  void start(const vk::raii::CommandBuffer& commands, std::shared_ptr<Interval> interval);
  void stop(const vk::raii::CommandBuffer& commands);

  /// Fills in the intervals of the batches up to this one, which have finished.
  void read(uint64_t finished);

 private:
  struct Pending {
    std::shared_ptr<Interval> interval;
    uint32_t query;  // its start's, which its end's follows
  };

  Clock clock_;
  uint32_t batches_;
  uint32_t queries_per_batch_;
  vk::raii::QueryPool pool_{nullptr};
  std::deque<Pending> pending_;
};

}  // namespace tk::vulkan
