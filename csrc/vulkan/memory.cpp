#include "vulkan/memory.h"

#include "vulkan/exit.h"

namespace tk::vulkan {
namespace {

// Two cache lines, so that no two tensors share one.
constexpr int64_t kGranule = 256;

// 4,096 blocks of this size are more than any device holds.
constexpr uint64_t kBlockBytes = uint64_t{64} << 20;

// Larger blocks are rounded to this, so that a slightly larger tensor can use one again.
constexpr int64_t kLargeGranule = 2 << 20;

double mebibytes(uint64_t bytes) { return static_cast<double>(bytes >> 10) / 1024; }

}  // namespace

struct Memory::Lease {
  Memory* memory;
  uint64_t address;
  uint64_t bytes;

  static void end(void* context) {
    const std::unique_ptr<Lease> lease(static_cast<Lease*>(context));
    if (is_forked()) return;  // the lock may belong to a thread that this process lacks
    const std::scoped_lock lock(lease->memory->mutex_);
    lease->memory->free_.give_back(lease->address, lease->bytes);
    lease->memory->use_.allocated -= lease->bytes;
  }
};

Memory::Memory(const Adapter& adapter, const vk::raii::Device& device, Queue& queue,
               c10::DeviceIndex index)
    : adapter_(adapter),
      device_(device),
      queue_(queue),
      name_(c10::kVulkan, index),
      heap_bytes_(adapter.features.total_memory) {}

c10::DataPtr Memory::allocate(size_t bytes) {
  if (bytes == 0) return {nullptr, name_};
  const uint64_t most = std::min(adapter_.features.max_allocation, heap_bytes_);
  TORCH_CHECK_WITH(OutOfMemoryError, bytes <= most, "Vulkan out of memory: tried to allocate ",
                   mebibytes(bytes), " MiB, but ", name_, " allows at most ", mebibytes(most),
                   " MiB in one tensor");
  const auto rounded = static_cast<uint64_t>(round_up(static_cast<int64_t>(bytes), kGranule));
  const DriverCall call;
  const std::scoped_lock lock(mutex_);
  std::optional<uint64_t> address = free_.take(rounded);
  while (!address) {
    grow(rounded);
    address = free_.take(rounded);
  }
  use_.allocated += rounded;
  use_.peak_allocated = std::max(use_.peak_allocated, use_.allocated);
  use_.peak_reserved = std::max(use_.peak_reserved, use_.reserved);
  return {pointer_to(*address), new Lease{this, *address, rounded}, &Lease::end, name_};
}

void Memory::grow(uint64_t bytes) {
  const auto rounded = static_cast<uint64_t>(round_up(static_cast<int64_t>(bytes), kLargeGranule));
  const uint64_t roomy =
      std::min(std::max(rounded, kBlockBytes), std::max(adapter_.features.max_allocation, bytes));
  // Some drivers page rather than fail, so blocks too small to be of use go before the heap is
  // full.
  if (use_.reserved + roomy > heap_bytes_ / 2) release_free_blocks();
  if (try_add_block(roomy)) return;
  release_free_blocks();
  TORCH_CHECK_WITH(OutOfMemoryError, try_add_block(roomy) || try_add_block(bytes),
                   "Vulkan out of memory: tried to allocate ", mebibytes(bytes), " MiB on ", name_,
                   ", where tensors hold ", mebibytes(use_.allocated), " MiB of ",
                   mebibytes(heap_bytes_), " MiB");
}

bool Memory::try_add_block(uint64_t bytes) {
  try {
    Buffer block(adapter_, device_, bytes, Buffer::Role::kTensors);
    free_.add_block(block.address(), bytes);
    blocks_.emplace(block.address(), std::move(block));
    use_.reserved += bytes;
    return true;
  } catch (const vk::OutOfDeviceMemoryError&) {
    return false;
  } catch (const vk::OutOfHostMemoryError&) {
    return false;
  }
}

void Memory::release_free_blocks() {
  const DriverCall call;
  const std::scoped_lock lock(mutex_);
  queue_.synchronize();
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    const bool free = free_.remove_block(block->first, block->second.bytes());
    if (free) use_.reserved -= block->second.bytes();
    block = free ? blocks_.erase(block) : std::next(block);
  }
}

void Memory::copy_data(void* to, const void* from, size_t bytes) const {
  copy_bytes(name_.index(), to, from, bytes);
}

Place Memory::place_of(uint64_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto& [start, block] = *std::prev(blocks_.upper_bound(address));
  return {.buffer = block.handle(),
          .offset = address - start,
          .mapped = block.mapped() != nullptr ? block.mapped() + (address - start) : nullptr,
          .is_cached = block.is_cached()};
}

MemoryUse Memory::use() const {
  const std::scoped_lock lock(mutex_);
  return use_;
}

void Memory::reset_peaks() {
  const std::scoped_lock lock(mutex_);
  use_.peak_allocated = use_.allocated;
  use_.peak_reserved = use_.reserved;
}

}  // namespace tk::vulkan
