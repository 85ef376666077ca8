// A sort gives only places. Values are loaded from there, so they keep their bits.

#include "ops/layout.h"
#include "ops/meanings/lines.h"

namespace tk {
namespace {

// The lines that an operator picks from, and where its picks go.
struct Picking {
  View input;
  int64_t dim;
  View values;
  View indices;

  [[nodiscard]] int64_t length() const { return input.sizes[dim]; }

  void store(Formula& f, Value place, Value at, Value condition) const {
    store_along(f, values, dim, at, load_along(f, input, dim, place), condition);
    store_along(f, indices, dim, at, place, condition);
  }
};

int64_t length_option(const Formula& f) { return at_least_1d(f.view(0)).sizes[line_dim(f)]; }

// Declares results that have `count` elements along the dim, or else lack that dim.
Picking picking(Formula& f, std::optional<int64_t> count) {
  refuse_unless_real(f, f.dtype(0));
  if (f.dtype(0) == at::kBool) f.refuse("aten picks from no booleans");
  f.set_out_dtype(Formula::OutDtype::kSame);
  const View input = at_least_1d(f.view(0));
  const int64_t dim = line_dim(f);
  DimVector sizes(f.tensor(0).sizes());
  if (!sizes.empty() && count) sizes[dim] = *count;
  if (!sizes.empty() && !count) sizes.erase(sizes.begin() + dim);
  const auto result = [&](int number, ScalarType dtype) {
    const View view = f.result(number, dtype, sizes);
    return view.dim() < input.dim() ? view.unsqueeze(DimMask().set(dim), input.dim()) : view;
  };
  return {input, dim, result(0, input.dtype), result(1, at::kLong)};
}

Picking picking_one(Formula& f) {
  TORCH_CHECK_INDEX(length_option(f) > 0, f.name(), "(): Expected reduction dim ", line_dim(f),
                    " to have non-zero size.");
  return picking(f, f.option("keepdim", false) ? std::optional<int64_t>(1) : std::nullopt);
}

// Fills the results with the first of each line in order. Stores reach any distance, so only the
// input's lines are bound by 32-bit offsets.
void pick_first(Formula& f, const Picking& picks, bool descending) {
  if (picks.values.numel() == 0) return;
  const int64_t kept = picks.values.sizes[picks.dim];
  const Value place = sorted_places(f, picks.input, picks.dim, descending, kept);
  const Value rank = f.index_along(picks.dim, at::kInt);
  picks.store(f, place, rank, f.apply("lt", at::kBool, {rank, f.constant(kept, at::kInt)}));
}

void sort(Formula& f) {
  refuse_unless_real(f, f.dtype(0));
  f.set_out_dtype(Formula::OutDtype::kSame);
  const at::Tensor& self = f.tensor(0);
  const View input = at_least_1d(f.view(0));
  const int64_t dim = line_dim(f);
  const DimVector strides = strides_like(self, c10::MemoryFormat::Preserve);
  const Picking picks{input, dim, at_least_1d(f.result(0, input.dtype, self.sizes(), strides)),
                      at_least_1d(f.result(1, at::kLong, self.sizes(), strides))};
  pick_first(f, picks, f.option("descending", false));
}

void topk(Formula& f) {
  const auto k = f.option<int64_t>("k", 0);
  f.check(k >= 0 && k <= length_option(f), "selected index k out of range: it is ", k,
          ", and the dim has ", length_option(f), " elements");
  pick_first(f, picking(f, k), f.option("largest", true));
}

void kthvalue(Formula& f) {
  const Picking picks = picking_one(f);
  const auto k = f.option<int64_t>("k", 0);
  f.check(k >= 1 && k <= picks.length(), "selected number k out of range for dimension ", picks.dim,
          ": it is ", k, ", and must be from 1 to ", picks.length());
  if (picks.input.numel() == 0) return;
  const Value place = sorted_places(f, picks.input, picks.dim, /*descending=*/false, k);
  const Value rank = f.index_along(picks.dim, at::kInt);
  picks.store(f, place, f.constant(0, at::kInt),
              f.apply("eq", at::kBool, {rank, f.constant(k - 1, at::kInt)}));
}

struct Median {
  Value place;
  Value is_here;
};

// The lower of two middles. NaNs sort last: nanmedian leaves them out, and median takes the first.
Median find_median(Formula& f, const View& input, int64_t dim) {
  const auto integer = [&](int64_t number) { return f.constant(number, at::kInt); };
  DimVector sizes = input.sizes;
  sizes[dim] = 1;
  const View ranks = f.temporary(at::kInt, sizes);
  const int64_t length = input.sizes[dim];
  f.walk(input.sizes, DimMask().set(dim));
  const Value x = f.read(input, input.dtype);
  const Value numbers = f.reduce(Reducer::kSum, f.apply("eq", at::kBool, {x, x}));
  Value rank =
      f.apply("div_trunc", at::kInt, {f.apply("sub", at::kInt, {numbers, integer(1)}), integer(2)});
  if (f.name() == "median")
    rank = f.apply("where", at::kInt,
                   {f.apply("eq", at::kBool, {numbers, integer(length)}), rank, numbers});
  f.write(ranks, rank);

  const Value place = sorted_places(f, input, dim, /*descending=*/false, length);
  return {place, f.apply("eq", at::kBool, {f.index_along(dim, at::kInt), f.read(ranks, at::kInt)})};
}

void median_of_lines(Formula& f) {
  const Picking picks = picking_one(f);
  if (picks.input.numel() == 0) return;
  const Median median = find_median(f, picks.input, picks.dim);
  picks.store(f, median.place, f.constant(0, at::kInt), median.is_here);
}

void median_of_all(Formula& f) {
  refuse_unless_real(f, f.dtype(0));
  if (f.dtype(0) == at::kBool) f.refuse("aten picks from no booleans");
  const View result = at_least_1d(f.result(0, f.dtype(0), {}));
  if (f.tensor(0).numel() == 0) {
    if (!c10::isFloatingType(result.dtype)) f.refuse("what NaN is as an integer is up to the CPU");
    f.walk({1});
    return f.write(result, f.constant(NAN, result.dtype));
  }
  const View input = flattened(f, f.view(0));
  const Median median = find_median(f, input, 0);
  store_along(f, result, 0, f.constant(0, at::kInt), load_along(f, input, 0, median.place),
              median.is_here);
}

}  // namespace

Rows sorting_rows() {
  return {
      {"sort", "stable values_stable", sort, kOnVulkan, kMixes},
      {"topk", "default values", topk, kOnVulkan, kMixes},
      {"kthvalue", "default values", kthvalue, kOnVulkan, kMixes | kKeepsApart},
      {"median", "default", median_of_all, kOnVulkan, kMixes},
      {"median", "dim dim_values", median_of_lines, kOnVulkan, kMixes},
      {"nanmedian", "default", median_of_all, kOnVulkan, kMixes},
      {"nanmedian", "dim dim_values", median_of_lines, kOnVulkan, kMixes},
  };
}

}  // namespace tk
