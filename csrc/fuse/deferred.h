#pragma once

// Storages and tensors whose values a Debtor still owes. Such a storage is pending until it is
// published or poisoned. Every tensor on it waits: whoever asks for its data has it computed first.

#include "fuse/debtor.h"
#include "fuse/layout.h"

namespace tk {

class Reprise;

/// It has no memory yet.
c10::Storage make_pending_storage(const Layout& layout, c10::Device device,
                                  c10::Allocator& allocator, std::weak_ptr<Debtor> debtor);

at::Tensor make_deferred(const Layout& layout, c10::Storage pending);

/// Makes an ordinary tensor wait for its storage. Returns false if it is of a class of its own.
bool make_wait(const at::TensorBase& tensor);

/// A copy of a pending result, for autograd to save in its place. It follows the tensor's `data`.
std::optional<at::Tensor> make_double(const at::Tensor& tensor);

/// Also true of a storage that has memory, and is owed an update.
bool is_pending(const c10::Storage& storage);

/// Has a pending storage computed. Call it with no debtor's lock held.
void await(const c10::Storage& storage);

/// As await(), unless `recording` can take the storage as it is: it owes it, or a reprise does.
void await_others(const c10::Storage& storage, const Debtor& recording);

/// Lets every thread read a storage whose values are there, or are queued on its device.
void publish(const c10::Storage& pending, c10::DataPtr memory);

/// Makes every read of a storage raise.
void poison(const c10::Storage& pending, const std::string& cause);

/// From now on the reprise owes the storage, which owns it.
void hand_to(const c10::Storage& pending, std::shared_ptr<Reprise> reprise);

/// Null unless a reprise owes the storage.
std::shared_ptr<Reprise> reprise_of(const c10::Storage& storage);

/// How many of the tensors on a pending storage were made under Saving.
int64_t saved_tensors(const c10::Storage& pending);

/// While one exists, this thread's shallow copies of pending tensors are taken to be autograd's. A
/// wrong guess costs time or memory, and changes no value.
class Saving {
 public:
  explicit Saving(bool saves = true);
  Saving(const Saving&) = delete;
  Saving& operator=(const Saving&) = delete;
  ~Saving();

 private:
  bool previous_;
};

/// While one exists, this thread gets at a pending storage without waiting, as a view operator
/// must.
class Viewing {
 public:
  explicit Viewing(const c10::Storage& storage);
  Viewing(const Viewing&) = delete;
  Viewing& operator=(const Viewing&) = delete;
  ~Viewing();

 private:
  const c10::StorageImpl* previous_;
};

/// Whether this thread's pending tensors say that they have no storage. Autograd asks before it
/// adds two gradients, to see if it may do so in place; the true answer would have to wait for
/// them. Returns the setting that it replaces.
bool deny_storage(bool denies);

}  // namespace tk
