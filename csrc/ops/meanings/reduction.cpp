#include "ops/meanings/rows.h"

namespace tk {
namespace {

// The dtype asked for, or else that of `out`, or else `natural`.
ScalarType result_dtype(Formula& f, ScalarType natural) {
  f.set_out_dtype(Formula::OutDtype::kSame);
  if (const c10::IValue* dtype = f.option("dtype")) return dtype->toScalarType();
  return f.out() != nullptr ? f.out()->scalar_type() : natural;
}

// A sum of bools is whether any holds, and a product whether all do. Neither can overflow this way.
Value total(const Expression& term, Reducer reducer) {
  if (term.dtype() != at::kBool) return term.reduce(reducer);
  return term.reduce(reducer == Reducer::kSum ? Reducer::kMaximum : Reducer::kMinimum).is("gt", 0);
}

// sum, nansum and prod.
template <Reducer kReducer>
void accumulate(Formula& f) {
  const bool integral = c10::isIntegralType(f.dtype(0), /*includeBool=*/true);
  const ScalarType dtype = result_dtype(f, integral ? at::kLong : f.dtype(0));
  const RowWalk rows(f);
  Expression term(f, f.read(0, dtype));
  if (f.name() == "nansum") {
    const Expression given(f, f.read(0, f.dtype(0)));
    term = term.where(given.is("eq", given), 0);
  }
  rows.give(0, total(term, kReducer), dtype);
}

// any and all, which keep a uint8 tensor's dtype, and take an empty list of dims for none.
template <Reducer kReducer>
void quantify(Formula& f) {
  const ScalarType dtype = f.out() != nullptr        ? f.out()->scalar_type()
                           : f.dtype(0) == at::kByte ? at::kByte
                                                     : at::kBool;
  f.check(dtype == at::kBool || dtype == at::kByte, "the result must be a bool tensor, not ",
          dtype);
  const c10::IValue* dims = f.option("dim");
  const RowWalk rows = dims != nullptr && dims->isList() && dims->toListRef().empty()
                           ? RowWalk(f, DimMask(), /*keep_dims=*/true)
                           : RowWalk(f);
  rows.give(0, total({f, f.read(0, at::kBool)}, kReducer), dtype);
}

void count_nonzero(Formula& f) {
  const RowWalk rows(f);
  rows.give(0, f.reduce(Reducer::kSum, f.cast(f.read(0, at::kBool), at::kLong)), at::kLong);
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
  constexpr std::string_view kQuantifier = "default dim dims all_out out dims_out";
  return {
      {"mean", "dim default out dtype_out", mean, kEveryDoor, kMixes},
      {"sum", "dim_IntList default IntList_out", accumulate<Reducer::kSum>, kEveryDoor, kMixes},
      {"nansum", kTensors, accumulate<Reducer::kSum>, kInternal, kMixes},
      {"prod", "default dim_int int_out out", accumulate<Reducer::kProduct>, kPublic, kMixes},
      {"any", kQuantifier, quantify<Reducer::kSum>, kPublic, kMixes},
      {"all", kQuantifier, quantify<Reducer::kProduct>, kPublic, kMixes},
      {"count_nonzero", "dim_IntList", count_nonzero, kInternal, kMixes},
  };
}

}  // namespace tk
