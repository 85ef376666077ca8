#include "vulkan/free_list.h"

namespace tk::vulkan {

void FreeList::insert(uint64_t address, uint64_t bytes) {
  by_address_.emplace(address, bytes);
  by_size_.emplace(bytes, address);
}

void FreeList::erase(Ranges::iterator range) {
  by_size_.erase({range->second, range->first});
  by_address_.erase(range);
}

void FreeList::add_block(uint64_t address, uint64_t bytes) {
  block_starts_.insert(address);
  insert(address, bytes);
}

bool FreeList::remove_block(uint64_t address, uint64_t bytes) {
  const auto range = by_address_.find(address);
  if (range == by_address_.end() || range->second != bytes) return false;
  erase(range);
  block_starts_.erase(address);
  return true;
}

std::optional<uint64_t> FreeList::take(uint64_t bytes) {
  const auto best = by_size_.lower_bound({bytes, 0});
  if (best == by_size_.end()) return std::nullopt;
  const auto [size, address] = *best;
  erase(by_address_.find(address));
  if (size > bytes) insert(address + bytes, size - bytes);
  return address;
}

void FreeList::give_back(uint64_t address, uint64_t bytes) {
  if (const auto next = by_address_.find(address + bytes);
      next != by_address_.end() && !block_starts_.contains(next->first)) {
    bytes += next->second;
    erase(next);
  }
  if (auto previous = by_address_.lower_bound(address);
      previous != by_address_.begin() && !block_starts_.contains(address)) {
    --previous;
    if (previous->first + previous->second == address) {
      address = previous->first;
      bytes += previous->second;
      erase(previous);
    }
  }
  insert(address, bytes);
}

}  // namespace tk::vulkan
