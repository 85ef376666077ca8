#pragma once

#include <c10/core/Storage.h>

#include <memory>
#include <optional>

namespace tk {

class Recording;

/// Keeps a storage's values for a recording that has yet to read them. Whoever asks for a pointer
/// to write through, on any thread and by any route, flushes the recording first. The memory does
/// not move, and it outlasts a storage that is resized.
///
/// Setting and dropping one take a lock of their own, under which no other is taken.
class Tripwire {
 public:
  /// Gives nothing if the memory can be reached without asking the storage, as NumPy's can.
  static std::optional<Tripwire> set(const c10::Storage& storage, Recording& reader);

  /// Whether it guards what is now this storage's memory.
  [[nodiscard]] bool guards(const c10::Storage& storage) const;

  class Hook;

 private:
  struct Release {
    const Recording* reader;
    void operator()(Hook* hook) const;
  };

  Tripwire(c10::Storage storage, Hook& hook, const Recording& reader);

  c10::Storage storage_;
  const void* memory_;
  std::unique_ptr<Hook, Release> hook_;
};

}  // namespace tk
