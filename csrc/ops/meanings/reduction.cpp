#include <ATen/WrapDimUtilsMulti.h>

#include "ops/meanings/groups.h"

namespace tk {
namespace {

// No dims, or an empty list of them, means all.
DimMask reduced_dims(const Formula& f) {
  const int64_t rank = f.tensor(0).dim();
  f.check(std::cmp_less_equal(rank, kMaxRank), "only tensors with up to ", kMaxRank,
          " dims are supported");
  const c10::IValue* dims = f.option("dim");
  if (dims == nullptr || dims->toListRef().empty()) return DimMask().set();
  return at::dim_list_to_bitset(c10::IntArrayRef(dims->toDimVector()), rank);
}

// The dtype asked for, or else that of `out`, or else `natural`.
ScalarType result_dtype(Formula& f, ScalarType natural) {
  f.set_out_dtype(Formula::OutDtype::kSame);
  if (const c10::IValue* dtype = f.option("dtype")) return dtype->toScalarType();
  return f.out() != nullptr ? f.out()->scalar_type() : natural;
}

Value total(Formula& f, DimMask reduced, ScalarType dtype) {
  const c10::IValue* keepdim = f.option("keepdim");
  return f.sum(reduced, keepdim != nullptr && keepdim->toBool(), dtype,
               dtype == at::kBool ? at::kLong : wide(dtype));
}

Value sum(Formula& f) {
  const bool integral = c10::isIntegralType(f.dtype(0), /*includeBool=*/true);
  const ScalarType dtype = result_dtype(f, integral ? at::kLong : f.dtype(0));
  return f.cast(total(f, reduced_dims(f), dtype), dtype);
}

Value mean(Formula& f) {
  const ScalarType dtype = result_dtype(f, f.dtype(0));
  const ScalarType given = f.option("dtype") != nullptr ? dtype : f.dtype(0);
  f.check_dtypes(floating(given) == given && floating(dtype) == dtype,
                 "could not infer output dtype: it must be floating point or complex, but got ",
                 floating(given) == given ? dtype : given, "; pass dtype=");
  const DimMask reduced = reduced_dims(f);
  int64_t count = 1;
  for (int64_t dim = 0; dim < f.tensor(0).dim(); ++dim) {
    if (reduced[dim]) count *= f.tensor(0).size(dim);
  }
  const Value sum = total(f, reduced, dtype);
  // A 16-bit result hides the error of a reciprocal, and shallow sums would be bound by dividing.
  if (wide(dtype) == dtype) return f.apply("div", dtype, {sum, f.constant(count, dtype)});
  return f.apply("mul", dtype, {sum, f.constant(1 / static_cast<double>(count), wide(dtype))});
}

}  // namespace

Rows reduction_rows() {
  return {
      {"mean", "dim default out dtype_out", mean, kEveryDoor, kMixes},
      {"sum", "dim_IntList default IntList_out", sum, kEveryDoor, kMixes},
  };
}

}  // namespace tk
