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

/// Keys' cubic filter, at a distance of up to 1 and at one from 1 to 2.
struct Cubic {
  double slope = -0.75;  ///< At a distance of 1.

  [[nodiscard]] Expression near(const Expression& x) const {
    return (((x * (slope + 2)) - (slope + 3)) * x * x) + 1;
  }
  [[nodiscard]] Expression far(const Expression& x) const {
    return (((((x * slope) - (5 * slope)) * x) + (8 * slope)) * x) - (4 * slope);
  }
  [[nodiscard]] Expression near_slope(const Expression& x) const {
    return ((x * (3 * (slope + 2))) - (2 * (slope + 3))) * x;
  }
  [[nodiscard]] Expression far_slope(const Expression& x) const {
    return (((x * (3 * slope)) - (10 * slope)) * x) + (8 * slope);
  }
};

/// One with room for arithmetic on indices up to `extent`.
ScalarType index_dtype(int64_t extent);

/// The walk's index along `dim`, in that dtype.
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

/// Takes `start` to `end` by a call of `change(index into dims, from, to)` for each of `dims`. What
/// lies between is kept in wide() dtypes.
void change_each_dim(Formula& f, const View& start, const View& end, c10::IntArrayRef dims,
                     c10::function_ref<void(size_t, const View&, const View&)> change);

/// The transpose of resample(), a dim at a time.
void resample_backward(Formula& f, const View& grad_output, const View& grad_input,
                       const Resamplings& dims);

}  // namespace tk
