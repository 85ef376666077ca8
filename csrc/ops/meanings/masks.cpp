// Operators that number the true elements of a mask, by a scan over all of its dims.

#include <ATen/ExpandUtils.h>
#include <c10/util/strides.h>

#include "ops/meanings/lines.h"

namespace tk {
namespace {

void nonzero_static(Formula& f) {
  refuse_unless_real(f, f.dtype(0));
  f.set_out_dtype(Formula::OutDtype::kSame);
  const auto size = f.option<int64_t>("size", 0);
  f.check(size >= 0, "'size' must be an non-negative integer, but is ", size);
  const View input = f.view(0);
  const View result = f.result(0, at::kLong, {size, input.dim()});
  if (result.numel() == 0) return;
  const auto filler = [&] { return f.constant(f.option<int64_t>("fill_value", -1), at::kLong); };
  if (input.numel() == 0) {
    f.walk(result.sizes);
    return f.write(result, filler());
  }

  // First each one's place in the flattened input, so that the scan's dims can merge.
  const ScalarType counted = counting_dtype(std::max(input.numel(), size));
  const auto number = [&](int64_t value) { return f.constant(value, counted); };
  const DimVector paces = c10::contiguous_strides(input.sizes);
  const View places = f.temporary(counted, {size});
  const View count = f.temporary(counted, {});
  f.walk(input.sizes, DimMask().set());
  const Value is_set = f.read(input, at::kBool);
  const Value so_far = f.scan(Reducer::kSum, f.cast(is_set, counted));
  store_along(f, places, 0, f.apply("sub", counted, {so_far, number(1)}), f.index(paces, counted),
              f.apply("bitwise_and", at::kBool,
                      {is_set, f.apply("le", at::kBool, {so_far, number(size)})}));
  f.write(count, so_far);

  for (int64_t dim = 0; dim < input.dim(); ++dim) {
    f.walk({size});
    const Value turns =
        f.apply("div_trunc", counted, {f.read(places, counted), number(paces[dim])});
    const Value index = f.apply("fmod", counted, {turns, number(input.sizes[dim])});
    const Value is_found =
        f.apply("lt", at::kBool, {f.index_along(0, counted), f.read(count, counted)});
    f.write(result.as_strided({size}, {result.strides[0]}, dim * result.strides[1]),
            f.apply("where", at::kLong, {is_found, f.cast(index, at::kLong), filler()}));
  }
}

void masked_scatter(Formula& f) {
  const ScalarType dtype = f.dtype(0);
  refuse_unless_computable(f, dtype);
  f.check(dtype == f.dtype(2), "expected self and source to have same dtypes but got ", dtype,
          " and ", f.dtype(2));
  f.check(f.dtype(1) == at::kBool, "only supports boolean masks, but got mask with dtype ",
          f.dtype(1));
  const DimVector sizes = at::infer_size_dimvector(f.tensor(0).sizes(), f.tensor(1).sizes());
  const View result = f.result(0, dtype, sizes);
  const View source = flattened(f, f.view(2));
  if (result.numel() == 0) return;

  const ScalarType counted = counting_dtype(std::max(result.numel(), source.numel()));
  const auto number = [&](int64_t value) { return f.constant(value, counted); };
  f.walk(at_least_1d(result).sizes, DimMask().set());
  const Value is_set = f.cast(f.read(f.view(1), at::kBool), counted);
  const Value so_far = f.scan(Reducer::kSum, is_set);
  const Value taken = f.checked(
      f.apply("mul", counted, {is_set, so_far}),
      f.apply("le", at::kBool, {so_far, number(source.numel())}),
      {.text = "Number of elements of source < number of ones in mask: it has only {size}",
       .size = source.numel()});
  const Value place =
      f.apply("maximum", counted, {f.apply("sub", counted, {taken, number(1)}), number(0)});
  f.write(result, f.apply("where", dtype,
                          {f.cast(taken, at::kBool), load_along(f, source, 0, place),
                           f.read(f.view(0), dtype)}));
}

}  // namespace

Rows mask_rows() {
  return {
      {"nonzero_static", kTensors, nonzero_static, kOnVulkan, kMixes},
      {"masked_scatter", "default", masked_scatter, kOnVulkan, kMixes},
  };
}

}  // namespace tk
