#include "fuse/deferred.h"

#include "fuse/recording.h"
#include "ops/execute.h"

namespace tk {
namespace {

// Every way to a tensor's data, data_ptr() included, passes through has_storage() or storage().
class DeferredImpl final : public c10::TensorImpl {
 public:
  DeferredImpl(c10::Storage storage, c10::DispatchKeySet keys, caffe2::TypeMeta dtype,
               std::shared_ptr<Recording> recording)
      : TensorImpl(std::move(storage), keys, dtype), recording_(std::move(recording)) {}

  bool has_storage() const override {
    demand();
    return TensorImpl::has_storage();
  }

  const c10::Storage& storage() const override {
    demand();
    return TensorImpl::storage();
  }

  // Autograd saves a result through these, and that must not split the chain.
  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(const c10::VariableVersion& version,
                                                         bool may_change) const override {
    if (!is_pending()) return TensorImpl::shallow_copy_and_detach(version, may_change);
    auto copy = c10::make_intrusive<DeferredImpl>(storage_, key_set_, data_type_, recording_);
    copy_tensor_metadata(this, copy.get(), version, may_change);
    return copy;
  }

  c10::intrusive_ptr<TensorImpl> shallow_copy_and_detach(c10::VariableVersion&& version,
                                                         bool may_change) const override {
    const c10::VariableVersion moved = std::move(version);
    return shallow_copy_and_detach(moved, may_change);
  }

 private:
  [[nodiscard]] bool is_pending() const { return storage_ && storage_.data() == nullptr; }

  void demand() const {
    if (is_pending()) recording_->demand(storage_);
  }

  std::shared_ptr<Recording> recording_;
};

}  // namespace

at::Tensor make_deferred(const Call& call, c10::Storage storage,
                         std::shared_ptr<Recording> recording) {
  auto impl = c10::make_intrusive<DeferredImpl>(std::move(storage), keys_for(call.device),
                                                c10::scalarTypeToTypeMeta(call.dtype),
                                                std::move(recording));
  impl->set_sizes_and_strides(call.sizes, call.strides);
  return at::Tensor(std::move(impl));
}

}  // namespace tk
