#pragma once

#include "fuse/input.h"
#include "ops/call.h"

namespace tk {

/// A value in a recorded chain. It is a pending result if it has a call, and in memory if it has an
/// input. With neither, it keeps the place of one that nothing needs any more.
struct Step {
  static constexpr int kNoSource = -1;

  std::shared_ptr<const Call> call;
  /// Which of its results. A call with several has a step for each, side by side.
  int number = 0;
  /// For each argument of the call, the earlier step that it is.
  c10::SmallVector<int, 4> sources;
  /// The call's other arguments, on the CPU.
  c10::Stack arguments;
  /// What they come to elsewhere. A fused program numbers those of all steps, in order.
  Constants constants;
  /// Shared with the tensors that stand for the result.
  c10::Storage storage;
  bool wanted = false;  ///< To be stored by the flush or demand under way.
  bool stored = false;  ///< And now it has been, though its tensors are not yet told.

  std::optional<Input> input;

  /// Whether a tensor still stands for the result.
  [[nodiscard]] bool is_held() const { return call && storage.use_count() > 1; }

  [[nodiscard]] const Result& result() const { return call->results[number]; }

  [[nodiscard]] c10::IntArrayRef sizes() const {
    return call ? result().sizes : input->layout().sizes;
  }

  [[nodiscard]] Layout layout() const {
    return call ? Layout{result().dtype, result().sizes, result().strides} : input->layout();
  }

  /// Null for a result that has no memory yet.
  [[nodiscard]] const void* address() const {
    return call ? storage.data() : input ? input->address() : nullptr;
  }

  void allocate() const {
    storage.set_data_ptr_noswap(storage.allocator()->allocate(storage.nbytes()));
  }
};

}  // namespace tk
