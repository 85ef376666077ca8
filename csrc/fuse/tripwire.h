#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

namespace tk {

class Recording;

/// Says that a recording has yet to read a storage, so that a writer on another thread, or in an
/// extension, can flush it first. tkops' own writes do. From PyTorch 2.13 on every write does, by
/// the storage's materializer.
///
/// Copy-on-write, the one hook before that, cannot serve: it changes a storage's pointer with no
/// lock, and so corrupts one that another thread only reads.
class Tripwire {
 public:
  Tripwire(c10::Storage storage, Recording& reader);

  /// Flushes the storage's readers. Call it with no recording's lock held.
  static void trip(c10::StorageImpl* storage);

  /// As trip(), for a tensor that is about to be written.
  static void trip(const at::Tensor& written);

  [[nodiscard]] const c10::Storage& storage() const { return storage_; }

 private:
  struct Release {
    c10::StorageImpl* storage;
    void operator()(const Recording* reader) const;
  };

  c10::Storage storage_;
  std::unique_ptr<const Recording, Release> entry_;
};

}  // namespace tk
