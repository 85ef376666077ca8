#include "ops/meanings/lines.h"

namespace tk {
namespace {

void give_scan(Formula& f, Reducer reducer, ScalarType dtype) {
  refuse_unless_computable(f, f.dtype(0));
  refuse_unless_computable(f, dtype);
  f.set_out_dtype(Formula::OutDtype::kSame);
  const View input = at_least_1d(f.view(0));
  const int64_t dim = line_dim(f);
  const View result = f.result(0, dtype, f.tensor(0).sizes());
  if (input.numel() == 0) return;
  f.walk(input.sizes, DimMask().set(dim));
  f.write(result, f.scan(reducer, f.read(input, dtype)));
}

template <Reducer kReducer>
void running_total(Formula& f) {
  ScalarType dtype = c10::isIntegralType(f.dtype(0), /*includeBool=*/true) ? at::kLong : f.dtype(0);
  if (f.in_place()) dtype = f.dtype(0);
  if (f.out() != nullptr) dtype = f.out()->scalar_type();
  dtype = f.option("dtype", dtype);
  if (dtype == at::kBool) f.refuse("aten accumulates in no booleans");
  give_scan(f, kReducer, dtype);
}

void logcumsumexp(Formula& f) {
  if (!c10::isFloatingType(f.dtype(0))) f.refuse("aten takes only floats");
  give_scan(f, Reducer::kLogSum, f.dtype(0));
}

// An element takes the lead if it equals the running extreme or is NaN. The last one to do so
// counts.
template <Reducer kReducer>
void running_extreme(Formula& f) {
  refuse_unless_real(f, f.dtype(0));
  f.set_out_dtype(Formula::OutDtype::kSame);
  const View input = at_least_1d(f.view(0));
  const int64_t dim = line_dim(f);
  const View values = f.result(0, input.dtype, f.tensor(0).sizes());
  const View indices = f.result(1, at::kLong, f.tensor(0).sizes());
  if (input.numel() == 0) return;

  const View leads = f.temporary(at::kBool, input.sizes);
  f.walk(input.sizes, DimMask().set(dim));
  const Value x = f.read(input, input.dtype);
  const Value extreme = f.cast(f.scan(kReducer, x), input.dtype);
  f.write(leads,
          f.apply("bitwise_or", at::kBool,
                  {f.apply("eq", at::kBool, {x, extreme}), f.apply("ne", at::kBool, {x, x})}));

  f.walk(input.sizes, DimMask().set(dim));
  const ScalarType counted = counting_dtype(input.sizes[dim]);
  const Value place =
      f.scan(Reducer::kMaximum,
             f.apply("mul", counted, {f.read(leads, counted), f.index_along(dim, counted)}));
  f.write(values, load_along(f, input, dim, place));
  f.write(indices, place);
}

}  // namespace

Rows scanning_rows() {
  return {
      {"cumsum", kTensors, running_total<Reducer::kSum>, kOnVulkan, kMixes},
      {"cumprod", kTensors, running_total<Reducer::kProduct>, kOnVulkan, kMixes},
      {"_logcumsumexp", kTensors, logcumsumexp, kOnVulkan, kMixes},
      {"cummax", kTensors, running_extreme<Reducer::kMaximum>, kOnVulkan, kMixes},
      {"cummin", kTensors, running_extreme<Reducer::kMinimum>, kOnVulkan, kMixes},
  };
}

}  // namespace tk
