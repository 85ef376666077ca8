#include "ops/meanings/rows.h"

namespace tk {
namespace {

// The dtype asked for, or else that of `out`, or else `natural`.
ScalarType result_dtype(Formula& f, ScalarType natural) {
  f.set_out_dtype(Formula::OutDtype::kSame);
  if (const c10::IValue* dtype = f.option("dtype")) return dtype->toScalarType();
  return f.out() != nullptr ? f.out()->scalar_type() : natural;
}

void sum(Formula& f) {
  const bool integral = c10::isIntegralType(f.dtype(0), /*includeBool=*/true);
  const ScalarType dtype = result_dtype(f, integral ? at::kLong : f.dtype(0));
  const RowWalk rows(f);
  rows.give(0, f.reduce(dtype == at::kBool ? Reducer::kMaximum : Reducer::kSum, f.read(0, dtype)),
            dtype);
}

void mean(Formula& f) {
  const ScalarType dtype = result_dtype(f, f.dtype(0));
  const ScalarType given = f.option("dtype") != nullptr ? dtype : f.dtype(0);
  f.check_dtypes(floating(given) == given && floating(dtype) == dtype,
                 "could not infer output dtype: it must be floating point or complex, but got ",
                 floating(given) == given ? dtype : given, "; pass dtype=");
  const RowWalk rows(f);
  const Value sum = f.reduce(Reducer::kSum, f.read(0, dtype));
  const auto count = static_cast<double>(f.row_length());
  // A 16-bit result hides the error of a reciprocal, and shallow sums would be bound by dividing.
  rows.give(0,
            wide(dtype) == dtype ? f.apply("div", dtype, {sum, f.constant(count, dtype)})
                                 : f.apply("mul", dtype, {sum, f.constant(1 / count, wide(dtype))}),
            dtype);
}

}  // namespace

Rows reduction_rows() {
  return {
      {"mean", "dim default out dtype_out", mean, kEveryDoor, kMixes},
      {"sum", "dim_IntList default IntList_out", sum, kEveryDoor, kMixes},
  };
}

}  // namespace tk
