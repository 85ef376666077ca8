#pragma once

// The programs of attention, for one block of queries. They have no twins in aten, and so no rows
// in the table: composites/attention_blocks.cpp runs them.

#include "ops/formula.h"

namespace tk::attention {

/// What each of the meanings takes. It writes to its arguments, and returns nothing.
///
/// `diagonal` is the last key that the first query sees, if the attention is causal. The dropout
/// follows from the state of `generator` and the shape of the scores.
constexpr std::string_view kArguments =
    "(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? output, Tensor? query_gradient,"
    " Tensor? key_gradient, Tensor? value_gradient, Tensor? mask_gradient, float scale,"
    " int? diagonal, float dropout, Generator? generator, bool adds) -> ()";

enum Argument : uint8_t {
  kQuery,
  kKey,
  kValue,
  kMask,
  kOutput,
  kQueryGradient,
  kKeyGradient,
  kValueGradient,
  kMaskGradient,
  kTensorCount,
};

/// Writes `output`.
void forward(Formula& f);

/// Given the output's gradient as `output`, writes those of the gradients that are present. If
/// `adds`, all but the query's are added to what is there.
void backward(Formula& f);

/// Writes what dropout multiplies each weight by to `mask_gradient`, which has the scores' shape.
void dropout_factors(Formula& f);

/// The shape of two tensors' leading dims together, where heads that are shared count as the heads
/// that share them. It checks nothing.
DimVector joint_batch(c10::IntArrayRef a, c10::IntArrayRef b);

}  // namespace tk::attention
