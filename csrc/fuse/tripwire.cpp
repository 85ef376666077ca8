#include "fuse/tripwire.h"

#include <c10/core/impl/COW.h>
#include <pthread.h>

#include <mutex>

#include "fuse/recording.h"

namespace tk {
namespace {

struct Entry {
  c10::StorageImpl* storage;
  std::shared_ptr<Recording> reader;
  bool hooked = false;  // the storage's materializer is ours
};

// Under its lock no other is taken.
struct Registry {
  std::mutex mutex;
  std::vector<Entry> entries;
  std::atomic<bool> empty = true;
};

// Never destroyed. A forked child starts anew, since the readers' threads are not in it.
Registry*& registry() {
  static Registry* current = [] {
    pthread_atfork(nullptr, nullptr, [] { registry() = new Registry; });
    return new Registry;
  }();
  return current;
}

template <typename Storage>
concept HasMaterializer = requires(Storage& storage) { storage.has_materializer(); };

bool hook(auto& storage) {
  if constexpr (HasMaterializer<decltype(storage)>) {
    if (storage.has_materializer()) return false;
    storage.set_materializer(Tripwire::trip);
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

Tripwire::Tripwire(c10::Storage storage, Recording& reader)
    : storage_(std::move(storage)), entry_(&reader, {storage_.unsafeGetStorageImpl()}) {
  Registry& all = *registry();
  const std::scoped_lock lock(all.mutex);
  c10::StorageImpl& impl = *storage_.unsafeGetStorageImpl();
  all.entries.push_back({&impl, reader.shared_from_this(), hook(impl)});
  all.empty = false;
}

void Tripwire::Release::operator()(const Recording* reader) const {
  Registry& all = *registry();
  const std::scoped_lock lock(all.mutex);
  const auto found = std::ranges::find_if(all.entries, [&](const Entry& entry) {
    return entry.storage == storage && entry.reader.get() == reader;
  });
  if (found == all.entries.end()) return;
  const bool hooked = found->hooked;
  all.entries.erase(found);
  all.empty = all.entries.empty();
  if (!hooked) return;
  const auto heir = std::ranges::find(all.entries, storage, &Entry::storage);
  if (heir == all.entries.end()) return unhook(*storage);
  heir->hooked = true;
}

void Tripwire::trip(c10::StorageImpl* storage) {
  Registry& all = *registry();
  if (all.empty) return;
  c10::SmallVector<std::shared_ptr<Recording>, 2> readers;
  std::unique_lock lock(all.mutex);
  for (const Entry& entry : all.entries) {
    if (entry.storage == storage) readers.push_back(entry.reader);
  }
  lock.unlock();
  for (const auto& reader : readers) reader->flush_quietly("an input may be written");
}

void Tripwire::trip(const at::Tensor& written) {
  trip(written.unsafeGetTensorImpl()->unsafe_storage().unsafeGetStorageImpl());
}

}  // namespace tk
