#pragma once

#include <deque>
#include <mutex>

#include "engine/program.h"
#include "vulkan/buffer.h"
#include "vulkan/hazards.h"
#include "vulkan/stopwatch.h"

namespace tk::vulkan {

/// A device's one queue. Commands are recorded many to a batch, with barriers only between those
/// that conflict, and the host waits only when it must. Thread-safe.
class Queue {
 public:
  /// Names a batch. Later batches have larger tickets.
  using Ticket = uint64_t;

  /// The most that a kernel's arguments may take. It is also CUDA's limit.
  static constexpr uint32_t kMaxArgumentBytes = 4096;

  Queue(const Adapter& adapter, const vk::raii::Device& device);

  /// The layout of every pipeline.
  [[nodiscard]] vk::PipelineLayout layout() const { return *layout_; }

  /// A batch takes no more `work` than the device's Limits::max_work. A command that is `timed`
  /// runs alone.
  void dispatch(vk::Pipeline pipeline, uint32_t groups, int64_t work,
                std::span<const uint32_t> arguments, std::span<const Use> uses,
                std::shared_ptr<Interval> timed);

  /// Copies between a staging buffer and the tensor memory `use`. Once the ticket is waited for,
  /// the host may touch the staging buffer again.
  Ticket transfer(Place staging, Place tensor, const Use& use, std::shared_ptr<Interval> timed);

  /// Waits until the host may read all that has been written so far to mapped memory.
  void show_to_host();

  /// Times a command that does nothing.
  std::shared_ptr<Interval> mark();
  [[nodiscard]] const Clock& clock() const { return stopwatch_.clock(); }

  /// Takes a pipeline that will not be dispatched again, and destroys it once the batches that may
  /// use it have finished. Until then no new pipeline can get its handle, and pass for bound.
  void retire(vk::raii::Pipeline pipeline);

  /// Starts whatever is recorded.
  void submit();
  void wait(Ticket ticket);
  /// Starts the batch if need be, and does not wait.
  bool has_finished(Ticket ticket);
  /// Whether all commands have finished. It starts none.
  bool is_idle();
  void synchronize();
  /// As synchronize(), but leaves alone what is only recorded.
  void wait_for_submitted();

  /// The device address of the Fault that kernels leave. A dispatch names it among its uses.
  [[nodiscard]] uint64_t fault_address() const { return fault_.address(); }
  /// The Fault of the work that has been waited for, which has no tag if there was none. Only one
  /// caller gets it.
  Fault take_fault();

 private:
  // Enough batches that the device never runs dry, and few enough to bound the work queued.
  static constexpr size_t kBatches = 8;

  const vk::raii::CommandBuffer& begin_command(std::span<const Use> uses, int64_t work,
                                               std::shared_ptr<Interval> timed);
  void end_command();
  void submit_locked();
  [[nodiscard]] Ticket last_ticket_locked() const {
    return recording_ - (batch_.commands > 0 ? 0 : 1);
  }
  void wait_for(Ticket ticket);
  bool has_reached(Ticket ticket, uint64_t timeout_nanoseconds);
  void clean_up(Ticket finished);
  void check_alive() const;
  [[nodiscard]] Fault& fault() const { return *reinterpret_cast<Fault*>(fault_.mapped()); }

  const Features& features_;
  const vk::raii::Device& device_;
  vk::raii::Queue queue_;
  vk::raii::Semaphore finished_;  // counts finished batches
  vk::raii::CommandPool pool_;
  vk::raii::CommandBuffers batches_;

  Buffer arguments_;  // a region for each batch
  Buffer fault_;
  vk::raii::DescriptorSetLayout set_layout_;
  vk::raii::DescriptorPool set_pool_;
  vk::raii::DescriptorSets sets_;
  vk::raii::PipelineLayout layout_;

  std::mutex mutex_;
  Hazards hazards_;
  Stopwatch stopwatch_;
  Ticket recording_ = 1;
  struct {
    int commands = 0;
    int64_t work = 0;
    uint32_t argument_bytes = 0;
    vk::Pipeline pipeline;
    bool may_fault = false;
    bool is_timing = false;
  } batch_;
  std::deque<std::pair<Ticket, vk::raii::Pipeline>> retired_;  // each with its last batch
  std::atomic<bool> lost_ = false;
};

}  // namespace tk::vulkan
