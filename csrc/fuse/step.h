#pragma once

#include <ATen/core/Tensor.h>

#include "ops/call.h"

namespace tk {

/// A value in a recorded chain: the result of a call, or a tensor that the chain reads.
struct Step {
  static constexpr int kNoSource = -1;

  std::shared_ptr<const Call> call;  ///< Null for a tensor that the chain reads.
  at::Tensor tensor;                 ///< That tensor.
  /// For each argument of the call, the earlier step that it is.
  c10::SmallVector<int, 4> sources;
  /// Where the call's constants start among the chain's.
  int first_constant = 0;
  /// The call's other arguments. Only the CPU needs them: elsewhere they are in the program.
  c10::Stack arguments;
  /// Shared with the tensors that stand for the result. It has no memory until it is computed.
  c10::Storage storage;
  bool computed = false;
  bool wanted = false;  ///< To be stored by the flush under way.
};

}  // namespace tk
