#pragma once

// Attention in blocks of queries, so that its memory is linear in the sequences' lengths.

#include "ops/meanings/attention.h"

namespace tk::attention {

/// By Argument. Those that a pass has no use for are undefined.
using Tensors = std::array<at::Tensor, kTensorCount>;

struct Options {
  double scale = 1;
  bool causal = false;
  double dropout = 0;
  int64_t seed = 0;  ///< Passes that share it drop the same weights.
};

enum class Pass : uint8_t { kForward, kBackward, kDropoutFactors };

/// Whether one block has all the scores. If not, the backward pass adds to the gradients of the
/// key, the value and the mask.
bool is_one_block(const Tensors& tensors, const Options& options);

/// Runs the pass's meaning on each block. The call must be valid, and no tensor empty.
void run_blocks(Pass pass, const Tensors& tensors, const Options& options);

}  // namespace tk::attention
