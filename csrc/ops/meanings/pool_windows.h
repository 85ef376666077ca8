#pragma once

// Where the windows of pooling lie along one dim.
//
//   inputs       . 0 1 2 3 4 .      A window is cut to the inputs, so that padding is never read.
//   output 0     . 0 1              An input's gradient comes from its readers: a stretch of
//   output 1         1 2 3          outputs that holds all those whose windows reach it.
//   output 2             3 4 .

#include <functional>

#include "ops/meanings/expression.h"

namespace tk {

struct Window {
  Expression first;  ///< Past `last` only if a dilated window steps over all of the inputs.
  Expression last;
  Expression count;  ///< What an average divides by.
};

struct PooledDim {
  int64_t inputs;
  int64_t outputs;
  int64_t taps;     ///< The most inputs in a window.
  int64_t readers;  ///< At most `outputs`.
  int64_t extent;   ///< Bounds the arithmetic on its indices.
  int64_t dilation = 1;
  std::optional<int64_t> stride;  ///< If windows lie evenly from 0 on, and none is cut.
  std::optional<int64_t> count;   ///< If it is the same for every window.
  std::function<Window(Expression output)> window;
  /// The stretch that starts here may reach past either end of the outputs.
  std::function<Expression(Expression input)> first_reader;
};
using PooledDims = c10::SmallVector<PooledDim, 3>;

// Each of these raises for invalid options. `plane` has the input's sizes in the pooled dims.

PooledDims sliding_windows(const Formula& f, c10::IntArrayRef plane);
PooledDims adaptive_windows(const Formula& f, c10::IntArrayRef plane, c10::IntArrayRef outputs);
/// Only a call that has `random_samples` knows its windows. The readers hold for any samples.
PooledDims fractional_windows(Formula& f, c10::IntArrayRef plane);

}  // namespace tk
