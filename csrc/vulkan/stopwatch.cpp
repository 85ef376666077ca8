#include "vulkan/stopwatch.h"

namespace tk::vulkan {
namespace {

constexpr auto kAfterAllBefore = vk::PipelineStageFlagBits::eBottomOfPipe;

}  // namespace

Stopwatch::Stopwatch(const Adapter& adapter, const vk::raii::Device& device, uint32_t batches,
                     uint32_t commands_per_batch)
    : clock_{.bits =
                 adapter.handle.getQueueFamilyProperties()[adapter.queue_family].timestampValidBits,
             .nanoseconds_per_tick = adapter.handle.getProperties().limits.timestampPeriod},
      batches_(batches),
      queries_per_batch_(2 * commands_per_batch) {
  if (clock_.bits == 0) return;
  pool_ = device.createQueryPool(
      {.queryType = vk::QueryType::eTimestamp, .queryCount = batches_ * queries_per_batch_});
}

void Stopwatch::start(const vk::raii::CommandBuffer& commands, std::shared_ptr<Interval> interval) {
  if (clock_.bits == 0) return;
  auto query = static_cast<uint32_t>(interval->batch % batches_ * queries_per_batch_);
  if (pending_.empty() || pending_.back().interval->batch != interval->batch) {
    commands.resetQueryPool(*pool_, query, queries_per_batch_);
  } else {
    query = pending_.back().query + 2;
  }
  commands.writeTimestamp(kAfterAllBefore, *pool_, query);
  pending_.push_back({.interval = std::move(interval), .query = query});
}

void Stopwatch::stop(const vk::raii::CommandBuffer& commands) {
  if (clock_.bits > 0) commands.writeTimestamp(kAfterAllBefore, *pool_, pending_.back().query + 1);
}

void Stopwatch::read(uint64_t finished) {
  for (; !pending_.empty() && pending_.front().interval->batch <= finished; pending_.pop_front()) {
    const auto& [interval, query] = pending_.front();
    const auto [result, ticks] = pool_.getResult<std::array<uint64_t, 2>>(
        query, 2, sizeof(uint64_t), vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait);
    interval->start = ticks[0];
    interval->end = ticks[1];
  }
}

}  // namespace tk::vulkan
