// Variances and norms of rows.

#include <cmath>

#include "ops/meanings/rows.h"

namespace tk {
namespace {

// var, std, var_mean and std_mean.
void spread(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  f.check_dtypes(floating(dtype) == dtype,
                 "only floating point and complex dtypes are supported, but got ", dtype,
                 "; convert the tensor with .to()");
  const RowWalk rows(f);
  const int given = f.position("correction").value();
  const double correction = f.has(given) ? f.number(given).toDouble() : 1;
  const double freedom = std::max(static_cast<double>(f.row_length()) - correction, 0.0);
  if (freedom == 0) {
    TORCH_WARN(f.name(), "(): degrees of freedom is <= 0: the correction is ", correction,
               ", and each result has ", f.row_length(), " element(s)");
  }
  const auto [mean, squares] = moments_of(f, read_widened(f, 0, dtype));
  const Expression variance = f.row_length() > 0 ? squares / freedom : squares.like(NAN);
  const ScalarType real = c10::toRealValueType(dtype);
  rows.give(0, f.name().starts_with("std") ? variance.apply("sqrt") : variance,
            f.out() != nullptr && c10::isFloatingType(f.out()->scalar_type())
                ? f.out()->scalar_type()
                : real);
  if (f.name().ends_with("mean")) rows.give(1, f.row_length() > 0 ? mean : mean.like(NAN), dtype);
}

void vector_norm(Formula& f) {
  const bool is_strict = f.name() == "linalg_vector_norm";
  const ScalarType dtype = f.option("dtype", f.dtype(0));
  f.check_dtypes(floating(dtype) == dtype && (!is_strict || floating(f.dtype(0)) == f.dtype(0)),
                 "Expected a floating point or complex dtype, but got ",
                 floating(dtype) == dtype ? f.dtype(0) : dtype, "; convert the tensor with .to()");
  f.check(!is_strict || (c10::isComplexType(dtype) == c10::isComplexType(f.dtype(0)) &&
                         c10::promoteTypes(f.dtype(0), dtype) == dtype),
          "a '", f.dtype(0), "' tensor can only be widened, and dtype is '", dtype, "'");
  const c10::Scalar given = f.has(1) ? f.number(1) : 2;
  f.check(!given.isComplex(), "Expected a non-complex order, but got ", f.given(1));
  const double order = given.toDouble();
  const RowWalk rows(f);
  f.check(!is_strict || f.row_length() > 0 || (order >= 0 && order < INFINITY),
          "cannot compute the ", order, " norm along an empty dim, since it has no identity");
  f.set_out_dtype(Formula::OutDtype::kSame);
  rows.give(0, norm_of(f, magnitude(f, read_widened(f, 0, dtype)), order),
            c10::toRealValueType(dtype));
}

}  // namespace

Rows statistics_rows() {
  constexpr std::string_view kCorrected = "correction correction_out";
  return {
      {"var", kCorrected, spread, kPublic, kMixes},
      {"std", kCorrected, spread, kPublic, kMixes},
      {"var_mean", "correction", spread, kPublic, kMixes},
      {"std_mean", "correction", spread, kPublic, kMixes},
      // With `unbiased` for `correction`.
      {"var", "default dim out", kFromParts, kNamed, kMixes},
      {"std", "default dim out", kFromParts, kNamed, kMixes},
      {"var_mean", "default dim", kFromParts, kNamed, kMixes},
      {"std_mean", "default dim", kFromParts, kNamed, kMixes},
      {"linalg_vector_norm", kTensors, vector_norm, kPublic, kMixes},
      {"norm", "ScalarOpt_dim ScalarOpt_dim_dtype out dtype_out", vector_norm, kInternal, kMixes},
  };
}

}  // namespace tk
