#pragma once

#include "fuse/input.h"
#include "ops/call.h"

namespace tk {

struct Step;
using StepPtr = std::shared_ptr<Step>;

/// A view of a step. Its sizes and strides are its reader's business.
struct Origin {
  StepPtr step;
  int64_t offset = 0;  ///< In bytes, from the step's first element.
};

/// A value in a recorded chain, laid out as it would be in memory. A write to a pending storage
/// changes no step: it gives the storage another.
struct Step {
  enum class Kind : uint8_t {
    kInput,    ///< It is in memory.
    kCall,     ///< A result of a call.
    kBlank,    ///< What `empty` gives.
    kPatched,  ///< The first source, but where the second lies in it.
  };

  /// What makes the value.
  struct Making {
    std::shared_ptr<const Call> call;
    int number = 0;        ///< Which of its results. Those of one call have consecutive ids.
    c10::Stack arguments;  ///< The ones that are no operands, on the CPU.
    Constants constants;   ///< What they come to elsewhere.
  };

  Step(Kind kind, Layout layout, c10::Device device, uint64_t id)
      : kind(kind), layout(std::move(layout)), device(device), id(id) {}
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  ~Step();

  Kind kind;
  Layout layout;
  c10::Device device;
  uint64_t id;    ///< Above those of its pending sources. A copy has the same.
  int depth = 0;  ///< Of the longest path to an input.
  Making making;
  c10::SmallVector<Origin, 4> sources;  ///< Of a call: for each argument, with no step if unread.
  std::vector<std::weak_ptr<Step>> siblings;  ///< The other results of its call.

  /// Where an input is; or where any other step is to be written, as an update of that memory.
  std::optional<Input> input;
  /// The pending storage that it is the value of, if any.
  c10::Storage storage;
  Version version;

  // For the flush or demand under way.
  int index = -1;   ///< Among the steps at hand.
  int readers = 0;  ///< Among those.
  bool wanted = false;
  bool stored = false;
  c10::DataPtr memory;

  [[nodiscard]] bool is_input() const { return kind == Kind::kInput; }
  [[nodiscard]] bool is_update() const { return !is_input() && input; }
  [[nodiscard]] const Call* call() const { return making.call.get(); }

  [[nodiscard]] uint64_t call_id() const { return id - making.number; }

  /// Of its first element, wherever it is stored.
  [[nodiscard]] int misalignment() const {
    return input ? static_cast<int>(reinterpret_cast<uintptr_t>(input->address) % kVectorBytes) : 0;
  }

  /// Raises if an input can tell that it has been written.
  void check_unchanged() const;
};

using Steps = std::span<const StepPtr>;

/// The first of so many ids.
uint64_t new_step_ids(size_t count = 1);

/// The same making, sources aside, with no storage.
StepPtr copy_of(const Step& step);

/// Letting go of a storage may take Python's lock, which must not happen under a debtor's. While
/// one of these exists, this thread's steps leave their storages to it.
class Graveyard {
 public:
  Graveyard();
  Graveyard(const Graveyard&) = delete;
  Graveyard& operator=(const Graveyard&) = delete;
  ~Graveyard();

  static void bury(c10::Storage storage);
  /// Takes its storage, if this is the last reference to it.
  static void bury(const std::shared_ptr<Hold>& hold);

 private:
  Graveyard* outer_;
  c10::SmallVector<c10::Storage, 8> storages_;
};

}  // namespace tk
