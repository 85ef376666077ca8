#include "fuse/deferred.h"

#include <ATen/EmptyTensor.h>
#include <c10/util/ScopeExit.h>

#include "fuse/recording.h"
#include "ops/execute.h"

namespace tk {
namespace {

struct DeferredStorage final : c10::StorageImpl {
  DeferredStorage(const Result& result, c10::Device device, c10::Allocator& allocator,
                  Recording& recording)
      : StorageImpl(use_byte_size_t(),
                    static_cast<int64_t>(at::detail::computeStorageNbytes(
                        result.sizes, result.strides, element_size(result.dtype))),
                    c10::DataPtr(nullptr, device), &allocator, /*resizable=*/true),
        recording(recording.weak_from_this()) {}

  std::weak_ptr<Recording> recording;
  std::atomic<bool> pending = true;
};

DeferredStorage* if_pending(const c10::Storage& storage) {
  c10::StorageImpl* const impl = storage.unsafeGetStorageImpl();
  if (impl == nullptr || typeid(*impl) != typeid(DeferredStorage)) return nullptr;
  auto* const deferred = static_cast<DeferredStorage*>(impl);
  return deferred->pending.load(std::memory_order_acquire) ? deferred : nullptr;
}

// `plain.data = deferred` hands the storage to a tensor that would not wait for it. All that it
// asks of the deferred tensor is a clone of this.
struct Handover final : c10::BackendMeta {
  static inline thread_local bool waits = true;

  explicit Handover(std::weak_ptr<Recording> recording) : recording(std::move(recording)) {}

  c10::intrusive_ptr<BackendMeta> clone(
      const c10::intrusive_ptr<BackendMeta>& /*self*/) const override {
    if (const auto owner = waits ? recording.lock() : nullptr)
      owner->flush("a result becomes another tensor's data");
    return {};
  }

  std::weak_ptr<Recording> recording;
};

// Every other way to a tensor's data, data_ptr() included, passes through has_storage() or
// storage().
class DeferredImpl final : public c10::TensorImpl {
 public:
  using TensorImpl::TensorImpl;

  bool has_storage() const override {
    await(storage_);
    return TensorImpl::has_storage();
  }

  const c10::Storage& storage() const override {
    await(storage_);
    return TensorImpl::storage();
  }

  // Autograd saves a result through these, and that must not split the chain.
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                         bool may_change) const override {
    const auto restore = c10::make_scope_exit(
        [waits = std::exchange(Handover::waits, false)] { Handover::waits = waits; });
    if (!is_pending(storage_)) return TensorImpl::shallow_copy_and_detach(version, may_change);
    auto copy = c10::make_intrusive<DeferredImpl>(c10::Storage(storage_), key_set_, data_type_);
    copy_tensor_metadata(this, copy.get(), version, may_change);
    copy->guard_handover();
    return copy;
  }

  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                         bool may_change) const override {
    const c10::VariableVersion moved = std::move(version);
    return shallow_copy_and_detach(moved, may_change);
  }

  void guard_handover() {
    if (const DeferredStorage* const deferred = if_pending(storage_))
      set_backend_meta(c10::make_intrusive<Handover>(deferred->recording));
  }
};

}  // namespace

c10::Storage make_pending_storage(const Result& result, c10::Device device,
                                  c10::Allocator& allocator, Recording& recording) {
  return {c10::make_intrusive<DeferredStorage>(result, device, allocator, recording)};
}

at::Tensor make_deferred(const Result& result, c10::Storage pending) {
  const c10::DispatchKeySet keys = keys_for(pending.device());
  auto impl = c10::make_intrusive<DeferredImpl>(std::move(pending), keys,
                                                c10::scalarTypeToTypeMeta(result.dtype));
  impl->set_sizes_and_strides(result.sizes, result.strides);
  impl->guard_handover();
  return at::Tensor(std::move(impl));
}

bool is_pending(const c10::Storage& storage) { return if_pending(storage) != nullptr; }

void await(const c10::Storage& storage, const Recording* except) {
  const DeferredStorage* const deferred = if_pending(storage);
  if (deferred == nullptr) return;
  const std::shared_ptr<Recording> recording = deferred->recording.lock();
  if (recording && recording.get() != except) recording->demand(storage);
  TORCH_CHECK(recording || !is_pending(storage),
              "this tensor has no value, because its thread ended within a fused chain");
}

void publish(const c10::Storage& pending) {
  if_pending(pending)->pending.store(false, std::memory_order_release);
}

void poison(const c10::Storage& pending, const std::string& cause) {
  pending.unsafeGetStorageImpl()->release_data_and_set_meta_custom_data_ptr_error_msg_(
      "this tensor has no value, because the fused chain that it came from failed: " + cause);
  publish(pending);
}

}  // namespace tk
