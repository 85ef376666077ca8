#include "fuse/tripwire.h"

#include <c10/core/impl/COW.h>
#include <c10/util/flat_hash_map.h>
#include <pthread.h>

#include <cstring>
#include <mutex>

namespace tk {
namespace {

// Under its lock no other is taken.
struct Registry {
  std::mutex mutex;
  ska::flat_hash_map<const void*, c10::SmallVector<Tripwire*, 2>> wires;
  std::atomic<bool> empty = true;
  std::atomic<int> writers = 0;
};

// Never destroyed. A forked child starts anew, since the debtors' threads are not in it.
Registry*& registry() {
  static Registry* current = [] {
    pthread_atfork(nullptr, nullptr, [] { registry() = new Registry; });
    return new Registry;
  }();
  return current;
}

// The count that its copies share, which is all that it holds. Null for an inference tensor's.
const void* identity_of(const c10::VariableVersion& counter) {
  static_assert(sizeof counter == sizeof(void*));
  const void* identity = nullptr;
  std::memcpy(static_cast<void*>(&identity), static_cast<const void*>(&counter), sizeof identity);
  return identity;
}

template <typename Storage>
concept HasMaterializer = requires(Storage& storage) { storage.has_materializer(); };

bool hook(auto& storage) {
  if constexpr (HasMaterializer<decltype(storage)>) {
    if (storage.has_materializer()) return false;
    storage.set_materializer([](c10::StorageImpl* written) { Tripwire::trip(written); });
    return true;
  }
  return false;
}

void unhook([[maybe_unused]] auto& storage) {
  if constexpr (HasMaterializer<decltype(storage)>) {
    if (!c10::impl::cow::is_cow_data_ptr(storage._mutable_data_ptr_no_checks()))
      storage.clear_materializer();
  }
}

}  // namespace

Tripwire::Tripwire(c10::StorageImpl* storage, std::weak_ptr<Debtor> debtor)
    : Tripwire(storage, storage, std::move(debtor)) {}

Tripwire::Tripwire(const c10::VariableVersion& counter, std::weak_ptr<Debtor> debtor)
    : Tripwire(identity_of(counter), nullptr, std::move(debtor)) {}

Tripwire::Tripwire(const void* guarded, c10::StorageImpl* storage, std::weak_ptr<Debtor> debtor)
    : guarded_(guarded), storage_(storage), debtor_(std::move(debtor)) {
  Registry& all = *registry();
  const std::scoped_lock lock(all.mutex);
  if (storage != nullptr) hooked_ = hook(*storage);
  all.wires[guarded].push_back(this);
  all.empty = false;
}

Tripwire::~Tripwire() {
  set_writes(false);
  Registry& all = *registry();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.wires.find(guarded_);
  if (found == all.wires.end()) return;
  auto& wires = found->second;
  wires.erase(std::ranges::remove(wires, this).begin(), wires.end());
  auto* const heir = std::ranges::find(wires, storage_, &Tripwire::storage_);
  if (hooked_ && heir != wires.end()) (*heir)->hooked_ = true;
  if (hooked_ && heir == wires.end()) unhook(*storage_);
  if (wires.empty()) all.wires.erase(found);
  all.empty = all.wires.empty();
}

void Tripwire::set_writes(bool writes) {
  if (writes == writes_) return;
  Registry& all = *registry();
  const std::scoped_lock lock(all.mutex);
  writes_ = writes;
  all.writers += writes ? 1 : -1;
}

// A recording's flush may leave reprises that read the storage, so it looks again after each.
void Tripwire::flush_debtors(const void* guarded, const Debtor* except) {
  Registry& all = *registry();
  std::vector<std::shared_ptr<Debtor>> debtors;
  const auto gather = [&](std::span<Tripwire* const> wires) {
    for (const Tripwire* wire : wires) {
      std::shared_ptr<Debtor> debtor = wire->debtor_.lock();
      if (debtor && !std::ranges::contains(debtors, debtor)) debtors.push_back(std::move(debtor));
    }
  };
  for (size_t flushed = 0; !all.empty;) {
    std::unique_lock lock(all.mutex);
    if (guarded == nullptr) {
      for (const auto& entry : all.wires) gather(entry.second);
    } else if (const auto found = all.wires.find(guarded); found != all.wires.end()) {
      gather(found->second);
    }
    lock.unlock();
    if (flushed == debtors.size()) return;
    for (; flushed < debtors.size(); ++flushed) {
      if (debtors[flushed].get() != except)
        debtors[flushed]->flush_quietly("an input may be written");
    }
  }
}

void Tripwire::trip(c10::StorageImpl* storage) {
  if (storage != nullptr) flush_debtors(storage, nullptr);
}

void Tripwire::trip(const at::Tensor& written, const Debtor* except) {
  const c10::TensorImpl* const tensor = written.unsafeGetTensorImpl();
  if (!any() || !tensor->unsafe_storage()) return;
  flush_debtors(tensor->unsafe_storage().unsafeGetStorageImpl(), except);
  if (const void* const counter = identity_of(tensor->version_counter()))
    flush_debtors(counter, except);
}

void Tripwire::trip_all() { flush_debtors(nullptr, nullptr); }

bool Tripwire::any() { return !registry()->empty; }

std::shared_ptr<Debtor> Tripwire::writer_of(const c10::StorageImpl* storage) {
  Registry& all = *registry();
  if (all.writers == 0) return nullptr;
  const std::scoped_lock lock(all.mutex);
  const auto found = all.wires.find(storage);
  if (found == all.wires.end()) return nullptr;
  const auto* const wire = std::ranges::find(found->second, true, &Tripwire::writes_);
  return wire != found->second.end() ? (*wire)->debtor_.lock() : nullptr;
}

}  // namespace tk
