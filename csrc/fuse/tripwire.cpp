// A hook takes the memory from its storage, and leaves a pointer to it that owns nothing. It gives
// the memory back when it trips, or when its last reader is done.
//
// From PyTorch 2.13 on a storage calls its materializer before any mutable access. Before that,
// only copy-on-write is told. So the storage is made to look shared, and the hook stands in for its
// allocator: asked for memory to copy to, it trips, and answers with the memory that it took.

#include "fuse/tripwire.h"

#include <torch/version.h>

#include <deque>
#include <mutex>

#include "fuse/deferred.h"
#include "fuse/recording.h"

#define TK_HAS_MATERIALIZER (TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 213)

namespace tk {
namespace {

using Hook = Tripwire::Hook;

// Hooks are used again and never destroyed, because a storage's allocator may be remembered.
struct Hooks {
  std::mutex mutex;
  std::deque<Hook> all;
};

Hooks& hooks();

// Whether the storage's memory came from its allocator, and has not been lent out or shared since.
bool owns_alone(const c10::Storage& storage) {
  if (is_pending(storage)) return true;
  if (!storage.resizable() || storage.allocator() == nullptr) return false;
  return storage.device().is_vulkan() ||
         storage.allocator()->is_simple_data_ptr(storage.data_ptr());
}

}  // namespace

class Tripwire::Hook final : public c10::Allocator {
 public:
  explicit Hook(c10::Allocator* allocator) : allocator_(allocator) {}

  // The next three need the hooks' lock.

  static Hook* add_reader(const c10::Storage& storage, Recording& reader) {
    Hook* hook = find(storage.unsafeGetStorageImpl());
    if (hook != nullptr ? hook->tripping_ > 0 || !hook->is_set() : !owns_alone(storage))
      return nullptr;
    if (hook == nullptr) {
      hook = &spare(storage.allocator());
      hook->set(*storage.unsafeGetStorageImpl());
    }
    hook->readers_.push_back(reader.shared_from_this());
    return hook;
  }

  /// Returns memory to be freed, if the storage has dropped it meanwhile.
  c10::DataPtr drop_reader(const Recording* reader) {
    readers_.erase(std::ranges::find(readers_, reader, &std::shared_ptr<Recording>::get));
    if (!readers_.empty() || tripping_ > 0 || storage_ == nullptr) return {};
    if (is_set()) storage_->set_data_ptr_noswap(std::move(memory_));
    return unset();
  }

  static Hook* find(const c10::StorageImpl* storage) {
    const auto found = std::ranges::find(hooks().all, storage, &Hook::storage_);
    return found != hooks().all.end() ? &*found : nullptr;
  }

  c10::DataPtr allocate(size_t bytes) override {
    std::unique_lock lock(hooks().mutex);
    if (storage_ != nullptr && is_set() && bytes == storage_->nbytes()) return trip(lock);
    lock.unlock();
    return allocator_->allocate(bytes);
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    if (to != from) allocator_->copy_data(to, from, bytes);
  }

 private:
  static Hook& spare(c10::Allocator* allocator) {
    const auto found = std::ranges::find_if(hooks().all, [&](const Hook& hook) {
      return hook.allocator_ == allocator && hook.storage_ == nullptr && hook.readers_.empty() &&
             hook.tripping_ == 0;
    });
    return found != hooks().all.end() ? *found : hooks().all.emplace_back(allocator);
  }

  // Flushes the readers, and returns the memory for the storage to take back.
  c10::DataPtr trip(std::unique_lock<std::mutex>& lock) {
    ++tripping_;
    const auto readers = readers_;
    c10::DataPtr borrowed(memory_.get(), memory_.device());
    lock.unlock();
    for (const auto& reader : readers) reader->flush_quietly("a tensor's memory is asked for");
    lock.lock();
    --tripping_;
    return storage_ != nullptr ? unset() : std::move(borrowed);
  }

#if TK_HAS_MATERIALIZER
  static void materialize(c10::StorageImpl* storage) {
    std::unique_lock lock(hooks().mutex);
    Hook* const hook = find(storage);
    if (hook == nullptr || !hook->is_set()) return;
    c10::DataPtr memory = hook->trip(lock);
    if (memory.get_context() != nullptr) storage->set_data_ptr_noswap(std::move(memory));
  }

  void* context() { return this; }

  void attach() {
    storage_->set_data_ptr_noswap({memory_.get(), context(), nullptr, memory_.device()});
    storage_->set_materializer(materialize);
  }

  void detach() {
    if (storage_->has_materializer()) storage_->clear_materializer();
  }
#else
  static c10::impl::cow::COWDeleterContext* context() {
    static auto* const kShared = new c10::impl::cow::COWDeleterContext({nullptr, nullptr});
    return kShared;
  }

  void attach() {
    // One count is the storage's. The other keeps it from ever being the last, however threads
    // race.
    context()->increment_refcount();
    context()->increment_refcount();
    storage_->set_allocator(this);
    storage_->set_data_ptr_noswap(
        {memory_.get(), context(), c10::impl::cow::cow_deleter, memory_.device()});
  }

  void detach() {
    if (storage_->allocator() == this) storage_->set_allocator(allocator_);
  }
#endif

  void set(c10::StorageImpl& storage) {
    storage_ = &storage;
    memory_ = std::move(storage._mutable_data_ptr_no_checks());
    attach();
  }

  // False once the storage has been given other memory.
  bool is_set() { return storage_->_mutable_data_ptr_no_checks().get_context() == context(); }

  c10::DataPtr unset() {
    detach();
    storage_ = nullptr;
    return std::exchange(memory_, {});
  }

  c10::Allocator* allocator_;            // the storage's own
  c10::StorageImpl* storage_ = nullptr;  // which its readers or its writer keep alive
  c10::DataPtr memory_;
  c10::SmallVector<std::shared_ptr<Recording>, 2> readers_;
  int tripping_ = 0;  // threads that wait for the readers
};

namespace {

Hooks& hooks() {
  static auto* const kHooks = new Hooks;
  return *kHooks;
}

}  // namespace

Tripwire::Tripwire(c10::Storage storage, Hook& hook, const Recording& reader)
    : storage_(std::move(storage)), memory_(storage_.data()), hook_(&hook, {&reader}) {}

std::optional<Tripwire> Tripwire::set(const c10::Storage& storage, Recording& reader) {
  const std::scoped_lock lock(hooks().mutex);
  Hook* const hook = Hook::add_reader(storage, reader);
  return hook != nullptr ? std::optional(Tripwire(storage, *hook, reader)) : std::nullopt;
}

bool Tripwire::guards(const c10::Storage& storage) const {
  return storage.is_alias_of(storage_) && storage.data() == memory_;
}

void Tripwire::Release::operator()(Hook* hook) const {
  c10::DataPtr dropped;  // outlives the lock
  const std::scoped_lock lock(hooks().mutex);
  dropped = hook->drop_reader(reader);
}

}  // namespace tk
