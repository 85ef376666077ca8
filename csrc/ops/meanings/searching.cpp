#include "ops/meanings/lines.h"

namespace tk {
namespace {

// A program has no loops, so it spells out its halvings: up to this many, to stay quick to compile,
constexpr int64_t kHalvingsAtOnce = 8;
// and a multiple of this, so that few kernels serve all lengths. One too many changes nothing.
constexpr int64_t kHalvingsMultiple = 4;

// Up to so many candidates, comparing with each is quicker than sorting them.
constexpr int64_t kFewCandidates = 32;

// Begins the programs that search the last dim of `sorted` for each element of an argument. Returns
// the first place whose element does not come before that. It probes where aten does, and so agrees
// with it on lines that hold NaN or are not sorted.
Value bisect(Formula& f, const View& sorted, int argument, ScalarType dtype,
             c10::function_ref<Value(Value element, Value sought)> comes_before) {
  const int64_t length = sorted.sizes.back();
  if (length > INT32_MAX) f.refuse(c10::str("a line of ", length, " elements is too long"));
  const DimVector sizes =
      f.is_number(argument) ? DimVector{1} : at_least_1d(f.view(argument)).sizes;
  const auto integer = [&](int64_t number) { return f.constant(number, at::kInt); };
  const auto apply = [&](std::string_view function, auto... arguments) {
    return f.apply(function, at::kInt, {arguments...});
  };
  std::optional<std::array<View, 2>> range;
  for (int64_t left = bits_in(power_above(length + 1));; left -= kHalvingsAtOnce) {
    f.walk(sizes);
    const Value sought = f.read(argument, dtype);
    const Value one = integer(1);
    const Value bits = integer(32);
    const Value last = integer(length - 1);
    Value start = range ? f.read(range->front(), at::kInt) : integer(0);
    Value end = range ? f.read(range->back(), at::kInt) : integer(length);
    for (int64_t done = 0; done < std::min(round_up(left, kHalvingsMultiple), kHalvingsAtOnce);
         ++done) {
      const Value middle =
          apply("add", start, apply("shift_right", apply("sub", end, start), one, bits));
      const Value element = load_along(f, sorted, sorted.dim() - 1, apply("minimum", middle, last));
      const Value onward = apply("bitwise_and", comes_before(f.cast(element, dtype), sought),
                                 apply("lt", start, end));
      start = apply("where", onward, apply("add", middle, one), start);
      end = apply("where", onward, end, middle);
    }
    if (left <= kHalvingsAtOnce) return start;
    if (!range) range = {f.temporary(at::kInt, sizes), f.temporary(at::kInt, sizes)};
    f.write(range->front(), start);
    f.write(range->back(), end);
  }
}

c10::IntArrayRef sizes_of(const Formula& f, int argument) {
  return f.is_scalar(argument) ? c10::IntArrayRef() : f.tensor(argument).sizes();
}

void give_places(Formula& f, const View& sorted, int argument, bool right) {
  const ScalarType dtype = f.promote({0, 1});
  refuse_unless_real(f, dtype);
  if (dtype == at::kBool) f.refuse("aten searches no booleans");
  f.set_out_dtype(Formula::OutDtype::kSame);
  const View result =
      f.result(0, f.option("out_int32", false) ? at::kInt : at::kLong, sizes_of(f, argument));
  f.write(result, bisect(f, sorted, argument, dtype, [&](Value element, Value sought) {
            return f.apply("eq", at::kBool,
                           {f.apply(right ? "gt" : "ge", at::kBool, {element, sought}),
                            f.constant(false, at::kBool)});
          }));
}

// Begins a program that puts the lines of `table` in the order of `sorter`.
View in_order_of(Formula& f, const View& table, const View& sorter) {
  f.check(sorter.sizes == table.sizes, "boundary and sorter must have the same size, but got ",
          c10::IntArrayRef(table.sizes), " and ", c10::IntArrayRef(sorter.sizes));
  f.check(sorter.dtype == at::kLong, "sorter must be a tensor of long dtype but got dtype ",
          sorter.dtype);
  const int64_t length = table.sizes.back();
  const View sorted = f.temporary(table.dtype, table.sizes);
  f.walk(table.sizes);
  const Value place = f.read(sorter, at::kLong);
  const Value is_there =
      f.apply("bitwise_and", at::kBool,
              {f.apply("ge", at::kBool, {place, f.constant(0, at::kLong)}),
               f.apply("lt", at::kBool, {place, f.constant(length, at::kLong)})});
  const Complaint complaint{
      .text = "sorter index out of range: it is {value}, for a size of {size}", .size = length};
  f.write(sorted, load_along(f, table, table.dim() - 1, f.checked(place, is_there, complaint)));
  return sorted;
}

void searchsorted(Formula& f) {
  constexpr int kSorter = 5;
  const bool right = f.option("right", false);
  std::string_view side = right ? "right" : "left";
  if (const c10::IValue* given = f.option("side")) side = given->toStringView();
  f.check(side == "left" || side == "right", "side can only be 'left' or 'right' but got ", side);
  f.check(!right || side == "right", "side and right can't be set to opposites; pass only side");
  const View table = f.view(0);
  const c10::IntArrayRef lines = table.sizes;
  const c10::IntArrayRef sought = sizes_of(f, 1);
  f.check(!lines.empty(), "boundaries tensor should have positive dimension, but got 0 dimension");
  f.check(
      lines.size() == 1 || (lines.size() == sought.size() &&
                            std::equal(lines.begin(), lines.end() - 1, sought.begin())),
      "boundaries tensor should be 1 dimension or the first N-1 dimensions of boundaries tensor "
      "and input value tensor must match, but they have the shapes ",
      lines, " and ", sought);
  give_places(f, f.has(kSorter) ? in_order_of(f, table, f.view(kSorter)) : table, 1,
              side == "right");
}

void bucketize(Formula& f) {
  f.check(f.tensor(1).dim() == 1, "boundaries tensor must be 1 dimension, but got dim(",
          f.tensor(1).dim(), ")");
  give_places(f, f.view(1), 0, f.option("right", false));
}

// Each of these begins the programs that count an element's matches, or at least one of them.

Value match_each(Formula& f, const View& candidates, ScalarType dtype) {
  DimVector sizes(sizes_of(f, 0));
  const DimMask last = DimMask().set(sizes.size());
  sizes.push_back(candidates.numel());
  f.walk(sizes, last);
  const Value element = f.is_number(0)
                            ? f.read(0, dtype)
                            : f.read(f.view(0).unsqueeze(last, std::ssize(sizes)), dtype);
  return f.reduce(Reducer::kSum, f.apply("eq", at::kBool, {element, f.read(candidates, dtype)}));
}

Value match_sorted(Formula& f, const View& candidates, ScalarType dtype) {
  const int64_t count = candidates.numel();
  const View sorted = f.temporary(candidates.dtype, {count});
  f.write(sorted, load_along(f, candidates, 0,
                             sorted_places(f, candidates, 0, /*descending=*/false, count)));
  const Value place = bisect(f, sorted, 0, dtype, [&](Value element, Value sought) {
    return f.apply("lt", at::kBool, {element, sought});
  });
  const Value nearest = load_along(
      f, sorted, 0, f.apply("minimum", at::kInt, {place, f.constant(count - 1, at::kInt)}));
  return f.apply("eq", at::kInt, {f.cast(nearest, dtype), f.read(0, dtype)});
}

void isin(Formula& f) {
  for (const int argument : {0, 1}) {
    refuse_unless_real(f, f.dtype(argument));
    f.check(f.dtype(argument) != at::kBool, "Unsupported input type encountered for isin(): Bool");
  }
  f.set_out_dtype(Formula::OutDtype::kSame);
  View result = f.result(0, at::kBool, sizes_of(f, 0));
  const char* const test = f.option("invert", false) ? "eq" : "ne";
  const auto give = [&](Value matches) {
    f.write(result, f.apply(test, at::kBool, {matches, f.constant(0, at::kInt)}));
  };
  if (sizes_of(f, 1).empty()) {
    const ScalarType dtype = f.promote({0, 1});
    f.walk(result.sizes);
    return give(f.apply("eq", at::kInt, {f.read(0, dtype), f.read(1, dtype)}));
  }
  // Against several candidates, even a single element has a full say in the dtype.
  const ScalarType dtype = c10::promoteTypes(f.dtype(0), f.dtype(1));
  const View candidates = flattened(f, f.view(1));
  if (std::min(candidates.numel(), result.numel()) > kFewCandidates)
    return give(match_sorted(f, candidates, dtype));
  result = result.unsqueeze(DimMask().set(result.dim()), result.dim() + 1);
  give(match_each(f, candidates, dtype));
}

}  // namespace

Rows searching_rows() {
  return {
      {"searchsorted", kTensorOrScalar, searchsorted, kOnVulkan, kMixes},
      {"bucketize", "Tensor Scalar Tensor_out", bucketize, kOnVulkan, kMixes},
      {"isin",
       "Tensor_Tensor Tensor_Scalar Scalar_Tensor Tensor_Tensor_out Tensor_Scalar_out "
       "Scalar_Tensor_out",
       isin, kOnVulkan, kMixes},
  };
}

}  // namespace tk
