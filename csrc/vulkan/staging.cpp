#include "vulkan/staging.h"

#include <ATen/Parallel.h>

#include <cstring>
#include <deque>

#include "vulkan/profiler.h"

namespace tk::vulkan {
namespace {

// One thread cannot keep up with the bus, and less than this is not worth waking another for.
constexpr int64_t kBytesPerThread = 256 * 1024;

void copy_on_host(std::byte* to, const std::byte* from, uint64_t bytes) {
  at::parallel_for(
      0, static_cast<int64_t>(bytes), kBytesPerThread,
      [&](int64_t begin, int64_t end) { std::memcpy(to + begin, from + begin, end - begin); });
}

// A smaller copy stays in the caches, so its detour through a slot costs next to nothing.
constexpr uint64_t kLeastDirectBytes = 64 * 1024;

}  // namespace

Staging::Staging(const Adapter& adapter, const vk::raii::Device& device, Queue& queue,
                 const Memory& memory)
    : queue_(queue),
      memory_(memory),
      buffer_(adapter, device, kSlots * kSlotBytes, Buffer::Role::kStaging) {}

uint64_t Staging::reserve(uint64_t bytes) {
  if (used_ + bytes > kSlotBytes) {
    queue_.wait(last_use_.at((slot_ + 1) % kSlots));
    slot_ = (slot_ + 1) % kSlots;
    used_ = 0;
  }
  const uint64_t offset = (slot_ * kSlotBytes) + used_;
  used_ += round_up(static_cast<int64_t>(bytes), kVectorBytes);
  return offset;
}

Queue::Ticket Staging::transfer(uint64_t offset, const Use& use) {
  const Queue::Ticket ticket = queue_.transfer(
      {.buffer = buffer_.handle(), .offset = offset}, memory_.place_of(use.address), use,
      interval_for_profiler(memory_.index(), use.writes ? "Memcpy HtoD" : "Memcpy DtoH"));
  last_use_.at(slot_) = ticket;
  if (use.bytes >= kBytesPerThread) queue_.submit();
  return ticket;
}

void Staging::upload(uint64_t to, const std::byte* from, uint64_t bytes) {
  if (bytes >= kLeastDirectBytes) {
    // Queued work may still use the memory, and then a slot lets the caller go on.
    std::byte* const mapped = memory_.place_of(to).mapped;
    if (mapped != nullptr && queue_.is_idle()) return copy_on_host(mapped, from, bytes);
  }
  const std::scoped_lock lock(mutex_);
  for (uint64_t done = 0; done < bytes; done += kSlotBytes) {
    const uint64_t piece = std::min(kSlotBytes, bytes - done);
    const uint64_t offset = reserve(piece);
    copy_on_host(buffer_.mapped() + offset, from + done, piece);
    transfer(offset, {.address = to + done, .bytes = piece, .writes = true});
  }
}

void Staging::download(std::byte* to, uint64_t from, uint64_t bytes) {
  if (bytes >= kLeastDirectBytes) {
    if (const Place place = memory_.place_of(from); place.mapped != nullptr && place.is_cached) {
      queue_.show_to_host();
      return copy_on_host(to, place.mapped, bytes);
    }
  }
  const std::scoped_lock lock(mutex_);
  std::deque<std::pair<Queue::Ticket, uint64_t>> in_flight;
  for (uint64_t asked = 0, done = 0; done < bytes; done += kSlotBytes) {
    for (; asked < bytes && in_flight.size() < kSlots - 1; asked += kSlotBytes) {
      const uint64_t piece = std::min(kSlotBytes, bytes - asked);
      const uint64_t offset = reserve(piece);
      in_flight.emplace_back(transfer(offset, {.address = from + asked, .bytes = piece}), offset);
    }
    const auto [ticket, offset] = in_flight.front();
    in_flight.pop_front();
    queue_.wait(ticket);
    copy_on_host(to + done, buffer_.mapped() + offset, std::min(kSlotBytes, bytes - done));
  }
}

}  // namespace tk::vulkan
