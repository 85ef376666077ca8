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
  /// The call's other arguments, on the CPU.
  c10::Stack arguments;
  /// What they come to elsewhere. A fused program numbers those of all steps, in order.
  Constants constants;
  /// Shared with the tensors that stand for the result. It has no memory until it is computed.
  c10::Storage storage;
  bool computed = false;
  bool wanted = false;  ///< To be stored by the flush under way.
};

}  // namespace tk
