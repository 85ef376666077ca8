#include "vulkan/queue.h"

#include <cstring>

#include "vulkan/compiler.h"

namespace tk::vulkan {
namespace {

using Stage = vk::PipelineStageFlagBits;
using AccessBit = vk::AccessFlagBits;

// A submission costs the host as much as some ten dispatches.
constexpr int kCommandsPerBatch = 128;

// This keeps any device busy for longer than a submission takes.
constexpr int64_t kWorkWorthSubmitting = int64_t{1} << 31;

// What work_of() gives a kernel that copies floats, for each byte.
constexpr int64_t kWorkPerByte = 8;

constexpr uint32_t kArgumentBytesPerBatch = 64 * 1024;

// The largest alignment that a device may ask of a uniform buffer's offset.
constexpr uint32_t kArgumentAlignment = 256;

constexpr auto kArgumentType = vk::DescriptorType::eUniformBufferDynamic;
constexpr auto kCompute = vk::ShaderStageFlagBits::eCompute;

vk::raii::Semaphore make_timeline(const vk::raii::Device& device) {
  const vk::SemaphoreTypeCreateInfo type{.semaphoreType = vk::SemaphoreType::eTimeline};
  return {device, vk::SemaphoreCreateInfo{.pNext = &type}};
}

}  // namespace

Queue::Queue(const Adapter& adapter, const vk::raii::Device& device)
    : features_(adapter.features),
      device_(device),
      queue_(device, adapter.queue_family, 0),
      finished_(make_timeline(device)),
      pool_(device, {.flags = vk::CommandPoolCreateFlagBits::eResetCommandBuffer,
                     .queueFamilyIndex = adapter.queue_family}),
      batches_(device, {.commandPool = *pool_, .commandBufferCount = kBatches}),
      arguments_(adapter, device, kBatches * kArgumentBytesPerBatch, Buffer::Role::kArguments),
      fault_(adapter, device, sizeof(Fault), Buffer::Role::kFaults),
      set_layout_(nullptr),
      set_pool_(nullptr),
      sets_(nullptr),
      layout_(nullptr),
      stopwatch_(adapter, device, kBatches, kCommandsPerBatch) {
  fault() = {};
  const vk::DescriptorSetLayoutBinding binding{
      .descriptorType = kArgumentType, .descriptorCount = 1, .stageFlags = kCompute};
  set_layout_ = device.createDescriptorSetLayout({.bindingCount = 1, .pBindings = &binding});
  const vk::DescriptorPoolSize one{.type = kArgumentType, .descriptorCount = 1};
  set_pool_ =
      device.createDescriptorPool({.flags = vk::DescriptorPoolCreateFlagBits::eFreeDescriptorSet,
                                   .maxSets = 1,
                                   .poolSizeCount = 1,
                                   .pPoolSizes = &one});
  sets_ = vk::raii::DescriptorSets(
      device,
      {.descriptorPool = *set_pool_, .descriptorSetCount = 1, .pSetLayouts = &*set_layout_});
  const vk::DescriptorBufferInfo window{.buffer = arguments_.handle(), .range = kMaxArgumentBytes};
  device.updateDescriptorSets(vk::WriteDescriptorSet{.dstSet = *sets_.front(),
                                                     .descriptorCount = 1,
                                                     .descriptorType = kArgumentType,
                                                     .pBufferInfo = &window},
                              {});
  const vk::PushConstantRange pushed{.stageFlags = kCompute, .size = features_.push_bytes};
  layout_ = device.createPipelineLayout({.setLayoutCount = 1,
                                         .pSetLayouts = &*set_layout_,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &pushed});
}

void Queue::check_alive() const {
  TORCH_CHECK(!lost_, "the Vulkan device '", features_.name,
              "' was lost, and its tensors with it; restart the process");
}

const vk::raii::CommandBuffer& Queue::begin_command(std::span<const Use> uses, int64_t work,
                                                    std::shared_ptr<Interval> timed) {
  check_alive();
  if (batch_.work + work > features_.limits.max_work) submit_locked();
  const vk::raii::CommandBuffer& commands = batches_[recording_ % kBatches];
  if (batch_.commands == 0) {
    if (recording_ > kBatches) {
      wait_for(recording_ - kBatches);
      clean_up(recording_ - kBatches);
    }
    commands.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
  }
  ++batch_.commands;
  batch_.work += work;
  // A barrier orders against all that came before it on the queue, in any batch.
  if (hazards_.needs_barrier(uses) || timed) {
    const auto stages = Stage::eComputeShader | Stage::eTransfer;
    const auto writes = AccessBit::eShaderWrite | AccessBit::eTransferWrite;
    const vk::MemoryBarrier barrier{
        .srcAccessMask = writes,
        .dstAccessMask = writes | AccessBit::eShaderRead | AccessBit::eTransferRead};
    commands.pipelineBarrier(stages, stages, {}, barrier, {}, {});
  }
  if (timed) {
    timed->batch = recording_;
    stopwatch_.start(commands, std::move(timed));
    batch_.is_timing = true;
  }
  return commands;
}

void Queue::end_command() {
  if (std::exchange(batch_.is_timing, false)) stopwatch_.stop(batches_[recording_ % kBatches]);
  if (batch_.commands >= kCommandsPerBatch || batch_.work > kWorkWorthSubmitting ||
      batch_.argument_bytes + kMaxArgumentBytes > kArgumentBytesPerBatch) {
    submit_locked();
  }
}

void Queue::dispatch(vk::Pipeline pipeline, uint32_t groups, int64_t work,
                     std::span<const uint32_t> arguments, std::span<const Use> uses,
                     std::shared_ptr<Interval> timed) {
  const std::scoped_lock lock(mutex_);
  const vk::raii::CommandBuffer& commands = begin_command(uses, work, std::move(timed));
  batch_.may_fault |= std::ranges::find(uses, fault_address(), &Use::address) != uses.end();
  if (std::exchange(batch_.pipeline, pipeline) != pipeline)
    commands.bindPipeline(vk::PipelineBindPoint::eCompute, pipeline);
  if (pushes_arguments(arguments.size_bytes(), features_)) {
    commands.pushConstants<uint32_t>(*layout_, kCompute, 0,
                                     {static_cast<uint32_t>(arguments.size()), arguments.data()});
  } else {
    const auto offset = static_cast<uint32_t>(recording_ % kBatches * kArgumentBytesPerBatch) +
                        batch_.argument_bytes;
    std::memcpy(arguments_.mapped() + offset, arguments.data(), arguments.size_bytes());
    batch_.argument_bytes +=
        round_up(static_cast<int64_t>(arguments.size_bytes()), kArgumentAlignment);
    commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *layout_, 0, *sets_.front(),
                                offset);
  }
  const auto rows = static_cast<uint32_t>(ceil_div(groups, features_.max_groups));
  commands.dispatch(static_cast<uint32_t>(ceil_div(groups, rows)), rows, 1);
  end_command();
}

Queue::Ticket Queue::transfer(Place staging, Place tensor, const Use& use,
                              std::shared_ptr<Interval> timed) {
  const std::scoped_lock lock(mutex_);
  const vk::raii::CommandBuffer& commands =
      begin_command({&use, 1}, static_cast<int64_t>(use.bytes) * kWorkPerByte, std::move(timed));
  const auto [from, to] = use.writes ? std::pair(staging, tensor) : std::pair(tensor, staging);
  commands.copyBuffer(from.buffer, to.buffer, vk::BufferCopy{from.offset, to.offset, use.bytes});
  if (!use.writes) {
    const vk::MemoryBarrier barrier{.srcAccessMask = AccessBit::eTransferWrite,
                                    .dstAccessMask = AccessBit::eHostRead};
    commands.pipelineBarrier(Stage::eTransfer, Stage::eHost, {}, barrier, {}, {});
  }
  const Ticket ticket = recording_;
  end_command();
  return ticket;
}

void Queue::show_to_host() {
  {
    const std::scoped_lock lock(mutex_);
    const vk::MemoryBarrier barrier{
        .srcAccessMask = AccessBit::eShaderWrite | AccessBit::eTransferWrite,
        .dstAccessMask = AccessBit::eHostRead};
    begin_command({}, 0, nullptr)
        .pipelineBarrier(Stage::eComputeShader | Stage::eTransfer, Stage::eHost, {}, barrier, {},
                         {});
    end_command();
  }
  synchronize();
}

std::shared_ptr<Interval> Queue::mark() {
  auto interval = std::make_shared<Interval>();
  const std::scoped_lock lock(mutex_);
  begin_command({}, 0, interval);
  end_command();
  return interval;
}

void Queue::retire(vk::raii::Pipeline pipeline) {
  const std::scoped_lock lock(mutex_);
  retired_.emplace_back(last_ticket_locked(), std::move(pipeline));
}

void Queue::clean_up(Ticket finished) {
  while (!retired_.empty() && retired_.front().first <= finished) retired_.pop_front();
  stopwatch_.read(finished);
}

void Queue::submit_locked() {
  check_alive();
  if (batch_.commands == 0) return;
  const vk::raii::CommandBuffer& commands = batches_[recording_ % kBatches];
  if (batch_.may_fault) {
    const vk::MemoryBarrier barrier{.srcAccessMask = AccessBit::eShaderWrite,
                                    .dstAccessMask = AccessBit::eHostRead | AccessBit::eHostWrite};
    commands.pipelineBarrier(Stage::eComputeShader, Stage::eHost, {}, barrier, {}, {});
  }
  const vk::TimelineSemaphoreSubmitInfo ticket{.signalSemaphoreValueCount = 1,
                                               .pSignalSemaphoreValues = &recording_};
  try {
    commands.end();
    queue_.submit(vk::SubmitInfo{.pNext = &ticket,
                                 .commandBufferCount = 1,
                                 .pCommandBuffers = &*commands,
                                 .signalSemaphoreCount = 1,
                                 .pSignalSemaphores = &*finished_});
  } catch (const vk::SystemError&) {
    lost_ = true;  // whatever the cause, results that were promised will never come
    check_alive();
  }
  ++recording_;
  batch_ = {};
}

bool Queue::has_reached(Ticket ticket, uint64_t timeout_nanoseconds) {
  const vk::SemaphoreWaitInfo info{
      .semaphoreCount = 1, .pSemaphores = &*finished_, .pValues = &ticket};
  bool reached = false;
  try {
    reached = !lost_ && device_.waitSemaphores(info, timeout_nanoseconds) != vk::Result::eTimeout;
  } catch (const vk::DeviceLostError&) {
    lost_ = true;
  }
  check_alive();
  return reached;
}

void Queue::wait_for(Ticket ticket) {
  // In spells, so that a loss which another thread meets ends this wait too.
  constexpr uint64_t kSpellNanoseconds = 1'000'000'000;
  while (!has_reached(ticket, kSpellNanoseconds)) {
  }
}

void Queue::submit() {
  const std::scoped_lock lock(mutex_);
  submit_locked();
}

void Queue::wait(Ticket ticket) {
  {
    const std::scoped_lock lock(mutex_);
    if (ticket == recording_) submit_locked();
  }
  wait_for(ticket);
  const std::scoped_lock lock(mutex_);
  clean_up(ticket);
}

bool Queue::has_finished(Ticket ticket) {
  const std::scoped_lock lock(mutex_);
  if (ticket == recording_) submit_locked();
  return has_reached(ticket, 0);
}

bool Queue::is_idle() {
  const std::scoped_lock lock(mutex_);
  return batch_.commands == 0 && has_reached(recording_ - 1, 0);
}

void Queue::synchronize() {
  submit();
  wait_for_submitted();
}

void Queue::wait_for_submitted() {
  Ticket last = 0;
  {
    const std::scoped_lock lock(mutex_);
    last = recording_ - 1;
  }
  wait(last);
}

Fault Queue::take_fault() {
  const std::scoped_lock lock(mutex_);
  if (std::atomic_ref(fault().tag).load(std::memory_order_relaxed) == 0) return {};
  // Later work may still be writing it, and would bring the same fault back once it is cleared.
  submit_locked();
  wait_for(recording_ - 1);
  return std::exchange(fault(), {});
}

}  // namespace tk::vulkan
