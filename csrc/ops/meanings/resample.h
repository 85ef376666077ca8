#pragma once

// Operators whose indices are regular. Along each of some dims, an output is a weighted sum of a
// few inputs, its taps, which follow from its index alone.
//
//   inputs    0   1   2        The gradient runs the other way. An input cannot scatter, so it goes
//            /|\ /|\ /|\       through a window of outputs that holds all those that read it, works
//   outputs 0 1 2 3 4 5 6      out their taps again, and adds up the ones that name it.

#include <functional>

#include "ops/meanings/expression.h"

namespace tk {

struct Tap {
  Expression index;                  ///< Within the input, whatever the output.
  std::optional<Expression> weight;  ///< Absent if the tap is the only one, and is copied.
};
using Taps = c10::SmallVector<Tap, 4>;

/// Neighbouring inputs whose windows have the same length.
struct Stretch {
  int64_t start;
  int64_t count;
  int64_t window;
};
using Stretches = c10::SmallVector<Stretch, 3>;

/// How one dim of the output is made from that of the input.
struct Resampling {
  int64_t dim;
  std::function<Taps(Expression output)> taps;

  // Only gradients need the rest.

  /// The output at that place of an input's window. It may be out of range, but none comes twice.
  std::function<Expression(Expression input, Expression place)> reader;
  /// They cover the inputs.
  Stretches stretches;
};
using Resamplings = c10::SmallVector<Resampling, 3>;

/// The walk's index along `dim`, in a dtype with room for arithmetic on indices up to `extent`.
Expression count_along(Formula& f, int64_t dim, int64_t extent);

Expression clamped(const Expression& value, int64_t least, int64_t greatest);

/// Whether 0 <= index < size.
Expression is_within(const Expression& index, int64_t size);

/// An index along one dim of a table. It must be in range.
struct Place {
  int64_t dim;
  Expression index;
};

/// The element of `table` at `places`. Along its other dims it is broadcast over the walk.
Expression load_at(Formula& f, const View& table, c10::ArrayRef<Place> places);

/// Writes `output` with one program. It has the sizes of `input` in the dims that are not named.
void resample(Formula& f, const View& input, const View& output, const Resamplings& dims);

/// The transpose of resample(), a dim at a time. Sums are made and handed on in wide() dtypes.
void resample_backward(Formula& f, const View& grad_output, const View& grad_input,
                       Resamplings dims);

}  // namespace tk
