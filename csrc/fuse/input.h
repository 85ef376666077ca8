#pragma once

#include "fuse/layout.h"
#include "fuse/tripwire.h"

namespace tk {

/// A storage that is kept alive for a debtor, and guarded if there is one.
struct Hold {
  explicit Hold(c10::Storage held) : storage(std::move(held)) {}
  Hold(c10::Storage held, std::weak_ptr<Debtor> debtor) : storage(std::move(held)) {
    tripwire.emplace(storage.unsafeGetStorageImpl(), std::move(debtor));
  }

  c10::Storage storage;
  std::optional<Tripwire> tripwire;
};

/// A tensor's count of writes, which tells of those that no guard sees.
class Version {
 public:
  Version() = default;
  explicit Version(const at::Tensor& tensor)
      : counter_(tensor.unsafeGetTensorImpl()->version_counter()) {}

  /// A copy that remembers the count as it is now.
  [[nodiscard]] Version frozen() const;

  /// Since it was frozen.
  [[nodiscard]] bool has_moved() const { return count_ && counter_.current_version() != *count_; }

  [[nodiscard]] const c10::VariableVersion& counter() const { return counter_; }

 private:
  c10::VariableVersion counter_{c10::VariableVersion::DISABLED};
  std::optional<uint32_t> count_;
};

/// Has chains treat a storage as memory that has another owner, for as long as it lives.
void note_lent(const c10::Storage& storage);

/// Where a tensor's values are as they were when a call read them, whatever becomes of the tensor:
/// in its storage, or else in a copy.
///
/// They are read before any write to the storage that can be seen coming: by an operator, a
/// Tripwire, or one of the Python functions that tkops/_torch_private.py lists.
struct Input {
  const void* address = nullptr;
  const void* origin = nullptr;  ///< The tensor's own address.
  std::shared_ptr<Hold> hold;
  std::shared_ptr<c10::DataPtr> copy;

  /// Whether a tensor's storage can be guarded, and is worth it.
  static bool is_held(const at::Tensor& tensor);

  static Input in(std::shared_ptr<Hold> hold, int64_t offset, const Layout& layout);

  /// Gives nothing unless that is cheap.
  static std::optional<Input> copy_of(const at::Tensor& tensor, const Layout& layout);

  /// Whether a tensor of this layout has these values now.
  [[nodiscard]] bool stands_for(const at::Tensor& tensor, const Layout& layout) const;

  /// Raises if it can tell that a write has got past all guards, as one through an old pointer
  /// does.
  void check_unchanged(const Layout& layout) const;

  // What tells that.
  const void* memory = nullptr;
  size_t memory_bytes = 0;
  uint64_t sample = 0;
};

}  // namespace tk
