#include "fuse/deferred.h"

#include <c10/util/ScopeExit.h>

#include <cstring>

#include "fuse/reprise.h"
#include "ops/execute.h"

namespace tk {
namespace {

thread_local bool is_saving = false;
thread_local bool denies_storage = false;
thread_local const c10::StorageImpl* viewed_storage = nullptr;

struct DeferredStorage final : c10::StorageImpl {
  DeferredStorage(int64_t bytes, c10::Device device, c10::Allocator& allocator,
                  std::weak_ptr<Debtor> recording)
      : StorageImpl(use_byte_size_t(), bytes, c10::DataPtr(nullptr, device), &allocator,
                    /*resizable=*/true),
        recording(std::move(recording)) {}

  void release_resources() override {
    reprise.store(nullptr);
    StorageImpl::release_resources();
  }

  std::weak_ptr<Debtor> recording;
  std::atomic<std::shared_ptr<Reprise>> reprise;
  std::atomic<bool> pending = true;
  std::atomic<int64_t> saved = 0;
};

DeferredStorage* if_deferred(const c10::Storage& storage) {
  c10::StorageImpl* const impl = storage.unsafeGetStorageImpl();
  if (impl == nullptr || typeid(*impl) != typeid(DeferredStorage)) return nullptr;
  auto* const deferred = static_cast<DeferredStorage*>(impl);
  return deferred->pending.load(std::memory_order_acquire) ? deferred : nullptr;
}

// `plain.data = deferred` hands the storage to a tensor that would not wait for it. All that it
// asks of the deferred tensor is a clone of this.
struct Handover final : c10::BackendMeta {
  explicit Handover(const c10::Storage& storage) : storage(storage.getWeakStorageImpl()) {}

  c10::intrusive_ptr<BackendMeta> clone(
      const c10::intrusive_ptr<BackendMeta>& /*self*/) const override {
    if (storage._unsafe_get_target() != viewed_storage) await(c10::Storage(storage.lock()));
    return {};
  }

  c10::weak_intrusive_ptr<c10::StorageImpl> storage;
  std::vector<c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>> doubles;
};

// Every other way to a tensor's data, data_ptr() included, passes through has_storage() or
// storage().
class DeferredImpl : public c10::TensorImpl {
 public:
  using TensorImpl::TensorImpl;

  bool has_storage() const override {
    if (denies_storage && is_pending(storage_)) return false;
    wait();
    return TensorImpl::has_storage();
  }

  const c10::Storage& storage() const override {
    wait();
    return TensorImpl::storage();
  }

  // Autograd saves a result through these, and that must not split the chain.
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                         bool may_change) const override;

  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                         bool may_change) const override {
    const c10::VariableVersion moved = std::move(version);
    return shallow_copy_and_detach(moved, may_change);
  }

  // `deferred.data = other`, which autograd would see if it had saved this tensor itself.
  void shallow_copy_from(const c10::intrusive_ptr<TensorImpl>& other) override {
    const c10::intrusive_ptr<c10::BackendMeta> meta = get_backend_meta_intrusive_ptr();
    TensorImpl::shallow_copy_from(other);
    const auto* const handover = dynamic_cast<const Handover*>(meta.get());
    if (handover == nullptr || handover->doubles.empty()) return;
    for (const auto& known : handover->doubles) {
      if (const auto copy = known.lock()) copy->shallow_copy_from(other);
    }
    set_backend_meta(meta);
  }

 private:
  void wait() const {
    if (storage_.unsafeGetStorageImpl() != viewed_storage) await(storage_);
  }
};

class SavedImpl final : public DeferredImpl {
 public:
  SavedImpl(const c10::Storage& storage, c10::DispatchKeySet keys, caffe2::TypeMeta dtype)
      : DeferredImpl(c10::Storage(storage), keys, dtype), counted_(storage.getWeakStorageImpl()) {
    ++count();
  }
  SavedImpl(const SavedImpl&) = delete;
  SavedImpl& operator=(const SavedImpl&) = delete;
  ~SavedImpl() override { stop_counting(); }

  void release_resources() override {
    stop_counting();
    DeferredImpl::release_resources();
  }

 private:
  std::atomic<int64_t>& count() {
    return static_cast<DeferredStorage*>(counted_->_unsafe_get_target())->saved;
  }

  void stop_counting() {
    if (counted_) --count();
    counted_.reset();
  }

  std::optional<c10::weak_intrusive_ptr<c10::StorageImpl>> counted_;
};

Handover& guard_handover(c10::TensorImpl& impl) {
  auto* const known = dynamic_cast<Handover*>(impl.get_backend_meta());
  const c10::Storage& storage = impl.unsafe_storage();
  if (known == nullptr) {
    impl.set_backend_meta(c10::make_intrusive<Handover>(storage));
  } else if (known->storage._unsafe_get_target() != storage.unsafeGetStorageImpl()) {
    known->storage = storage.getWeakStorageImpl();
  }
  return *static_cast<Handover*>(impl.get_backend_meta());
}

c10::intrusive_ptr<c10::TensorImpl> DeferredImpl::shallow_copy_and_detach(
    const c10::VariableVersion& version, bool may_change) const {
  const Viewing viewing(storage_);
  if (!is_pending(storage_)) return TensorImpl::shallow_copy_and_detach(version, may_change);
  c10::intrusive_ptr<DeferredImpl> copy;
  if (is_saving && if_deferred(storage_) != nullptr) {
    copy = c10::make_intrusive<SavedImpl>(storage_, key_set_, data_type_);
  } else {
    copy = c10::make_intrusive<DeferredImpl>(c10::Storage(storage_), key_set_, data_type_);
  }
  copy_tensor_metadata(this, copy.get(), version, may_change);
  guard_handover(*copy);
  return copy;
}

void await_debtors(const c10::Storage& storage, const Debtor* taker) {
  while (const DeferredStorage* const deferred = if_deferred(storage)) {
    std::shared_ptr<Debtor> debtor = deferred->reprise.load();
    if (debtor && taker != nullptr) return;
    if (!debtor) debtor = deferred->recording.lock();
    if (!debtor) {
      TORCH_CHECK(if_deferred(storage) == nullptr || deferred->reprise.load(),
                  "this tensor has no value, because its thread ended within a fused chain");
      continue;
    }
    if (debtor.get() == taker) return;
    debtor->demand(storage);
  }
  const std::shared_ptr<Debtor> writer = Tripwire::writer_of(storage.unsafeGetStorageImpl());
  if (writer && writer.get() != taker) writer->demand(storage);
}

}  // namespace

c10::Storage make_pending_storage(const Layout& layout, c10::Device device,
                                  c10::Allocator& allocator, std::weak_ptr<Debtor> debtor) {
  return {
      c10::make_intrusive<DeferredStorage>(layout.bytes(), device, allocator, std::move(debtor))};
}

at::Tensor make_deferred(const Layout& layout, c10::Storage pending) {
  const c10::DispatchKeySet keys = keys_for(pending.device());
  auto impl = c10::make_intrusive<DeferredImpl>(std::move(pending), keys,
                                                c10::scalarTypeToTypeMeta(layout.dtype));
  impl->set_sizes_and_strides(layout.sizes, layout.strides);
  guard_handover(*impl);
  return at::Tensor(std::move(impl));
}

// Others hold the tensor by its address, so it has to change its class where it is. The two classes
// differ only in their table of virtual functions, which the Itanium ABI puts in the first word.
bool make_wait(const at::TensorBase& tensor) {
  static_assert(sizeof(DeferredImpl) == sizeof(c10::TensorImpl));
  static void* const kTable = [] {
    const auto model = c10::make_intrusive<DeferredImpl>(
        keys_for(c10::kCPU), caffe2::TypeMeta::Make<float>(), c10::Device(c10::kCPU));
    return *reinterpret_cast<void**>(model.get());
  }();
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  if (typeid(impl) == typeid(c10::TensorImpl)) {
    std::atomic_ref(*reinterpret_cast<void**>(&impl)).store(kTable);
  } else if (dynamic_cast<DeferredImpl*>(&impl) == nullptr) {
    return false;
  }
  guard_handover(impl);
  return true;
}

std::optional<at::Tensor> make_double(const at::Tensor& tensor) {
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const DeferredStorage* const deferred = if_deferred(impl.unsafe_storage());
  if (deferred == nullptr || deferred->reprise.load()) return std::nullopt;
  const Saving saving;
  at::Tensor copy(
      impl.shallow_copy_and_detach(impl.version_counter(), /*allow_tensor_metadata_change=*/true));
  auto& doubles = guard_handover(impl).doubles;
  std::erase_if(doubles, [](const auto& known) { return known.expired(); });
  doubles.emplace_back(copy.getIntrusivePtr());
  return copy;
}

bool is_pending(const c10::Storage& storage) {
  return if_deferred(storage) != nullptr || Tripwire::writer_of(storage.unsafeGetStorageImpl());
}

void await(const c10::Storage& storage) { await_debtors(storage, nullptr); }

void await_others(const c10::Storage& storage, const Debtor& recording) {
  await_debtors(storage, &recording);
}

void publish(const c10::Storage& pending, c10::DataPtr memory) {
  pending.set_data_ptr_noswap(std::move(memory));
  if_deferred(pending)->pending.store(false, std::memory_order_release);
}

void poison(const c10::Storage& pending, const std::string& cause) {
  pending.unsafeGetStorageImpl()->release_data_and_set_meta_custom_data_ptr_error_msg_(
      "this tensor has no value, because the fused chain that it came from failed: " + cause);
  if_deferred(pending)->pending.store(false, std::memory_order_release);
}

void hand_to(const c10::Storage& pending, std::shared_ptr<Reprise> reprise) {
  if_deferred(pending)->reprise.store(std::move(reprise));
}

std::shared_ptr<Reprise> reprise_of(const c10::Storage& storage) {
  const DeferredStorage* const deferred = if_deferred(storage);
  return deferred != nullptr ? deferred->reprise.load() : nullptr;
}

int64_t saved_tensors(const c10::Storage& pending) { return if_deferred(pending)->saved; }

Saving::Saving(bool saves) : previous_(std::exchange(is_saving, saves)) {}

Saving::~Saving() { is_saving = previous_; }

Viewing::Viewing(const c10::Storage& storage)
    : previous_(std::exchange(viewed_storage, storage.unsafeGetStorageImpl())) {}

Viewing::~Viewing() { viewed_storage = previous_; }

bool deny_storage(bool denies) { return std::exchange(denies_storage, denies); }

}  // namespace tk
