// The greatest and least elements of rows, and where they are.

#include "ops/meanings/extremes.h"

#include <limits>

#include "ops/meanings/rows.h"

namespace tk {
namespace {

bool takes_greatest(const Formula& f) { return f.name().ends_with("max"); }

// An empty row has no extreme. With a dim that is an IndexError, and so it is for argmax().
void check_ordered(Formula& f, const RowWalk& rows) {
  f.check_dtypes(!c10::isComplexType(f.dtype(0)), "complex numbers have no order; use their abs()");
  if (f.row_length() > 0) return;
  const std::string message = c10::str(
      f.name(), "(): Expected each reduction dim to have non-zero size, but got a tensor of shape ",
      f.tensor(0).sizes(), "; name another dim, or test numel() first");
  TORCH_CHECK_INDEX(rows.reduced().all() && !f.name().starts_with("arg"), message);
  TORCH_CHECK(false, message);
}

Extreme first_extreme(Formula& f, const RowWalk& rows) {
  const bool fits = f.row_length() <= std::numeric_limits<int32_t>::max();
  return first_extreme(f, read_widened(f, 0, f.dtype(0)),
                       {f, rows.place(fits ? at::kInt : at::kLong)}, takes_greatest(f));
}

void extreme(Formula& f) {
  const RowWalk rows(f);
  check_ordered(f, rows);
  if (f.name().starts_with('a')) f.set_out_dtype(Formula::OutDtype::kSame);
  const Reducer reducer = takes_greatest(f) ? Reducer::kMaximum : Reducer::kMinimum;
  rows.give(0, f.reduce(reducer, f.read(0, f.dtype(0))), f.dtype(0));
}

void both_extremes(Formula& f) {
  const RowWalk rows(f);
  check_ordered(f, rows);
  f.set_out_dtype(Formula::OutDtype::kSame);
  const Value x = f.read(0, f.dtype(0));
  rows.give(0, f.reduce(Reducer::kMinimum, x), f.dtype(0));
  rows.give(1, f.reduce(Reducer::kMaximum, x), f.dtype(0));
}

void extreme_and_place(Formula& f) {
  const RowWalk rows(f);
  check_ordered(f, rows);
  f.set_out_dtype(Formula::OutDtype::kSame);
  const auto [value, place] = first_extreme(f, rows);
  rows.give(0, value, f.dtype(0));
  rows.give(1, place, at::kLong);
}

void place_of_extreme(Formula& f) {
  f.check_dtypes(f.dtype(0) != at::kBool, "does not support bool input; convert it with .byte()");
  const RowWalk rows(f);
  check_ordered(f, rows);
  f.set_out_dtype(Formula::OutDtype::kSame);
  rows.give(0, first_extreme(f, rows).place, at::kLong);
}

}  // namespace

// A value of one word and its place make up one rank, so that a row is walked once. Longer ones
// take a second walk to find the place.
Extreme first_extreme(Formula& f, const Expression& term, const Expression& place, bool greatest) {
  if (element_size(term.dtype()) <= 4 && place.dtype() == at::kInt) {
    const bool real = c10::isFloatingType(term.dtype());
    const auto turned = [&](const Expression& value) {
      return greatest ? value : value.apply(real ? "neg" : "bitwise_not");
    };
    const Expression word = turned(real ? term : term.to(at::kInt));
    const Value best = f.reduce(Reducer::kMaximum, f.apply("rank", at::kLong, {word, place}));
    return {turned({f, f.apply(real ? "ranked_real" : "ranked_integer", word.dtype(), {best})}),
            {f, f.apply("ranked_place", at::kLong, {best})}};
  }
  const Expression best = term.reduce(greatest ? Reducer::kMaximum : Reducer::kMinimum);
  const Expression found = term.is("eq", best).apply("bitwise_or", term.is("ne", term));
  return {best, place.to(at::kLong)
                    .where(found, std::numeric_limits<int64_t>::max())
                    .reduce(Reducer::kMinimum)};
}

Rows extreme_rows() {
  return {
      {"amax", kTensors, extreme, kPublic, kMixes},
      {"amin", kTensors, extreme, kPublic, kMixes},
      {"aminmax", kTensors, both_extremes, kPublic, kMixes},
      {"max", "default unary_out", extreme, kPublic, kMixes},
      {"min", "default unary_out", extreme, kPublic, kMixes},
      {"max", "dim dim_max", extreme_and_place, kPublic, kMixes},
      {"min", "dim dim_min", extreme_and_place, kPublic, kMixes},
      {"argmax", kTensors, place_of_extreme, kPublic, kMixes},
      {"argmin", kTensors, place_of_extreme, kPublic, kMixes},
  };
}

}  // namespace tk
