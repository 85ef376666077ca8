// Operators that write a table where indices say.

#include <ATen/ExpandUtils.h>
#include <ATen/TensorUtils.h>
#include <ATen/WrapDimUtils.h>
#include <ATen/ops/index_copy_meta_dispatch.h>
#include <ATen/ops/scatter_meta_dispatch.h>
#include <c10/util/accumulate.h>

#include "ops/layout.h"
#include "ops/meanings/deposit.h"
#include "ops/overlap.h"

namespace tk {
namespace {

// Declares the result, and has it start out as the first argument.
View amended(Formula& f, c10::MemoryFormat format) {
  const View self = f.view(0);
  if (f.in_place() && !has_distinct_elements(f.tensor(0)))
    f.refuse("places that differ may share memory");
  f.set_out_dtype(Formula::OutDtype::kSame);
  View table = f.result(0, self.dtype, self.sizes, strides_like(f.tensor(0), format));
  if (!f.in_place()) {
    f.walk(self.sizes);
    f.write(table, f.read(self, self.dtype));
  }
  return table;
}

// A copy, if need be.
View reshaped(Formula& f, const View& view, const DimVector& sizes) {
  if (const auto strides = at::detail::computeStride(view.sizes, view.strides, sizes))
    return view.as_strided(sizes, *strides);
  const View copy = f.temporary(view.dtype, view.sizes);
  f.walk(view.sizes);
  f.write(copy, f.read(view, view.dtype));
  return reshaped(f, copy, sizes);
}

int64_t dim_of(const Formula& f) {
  return at::maybe_wrap_dim(f.option<int64_t>("dim", 0), f.tensor(0).dim());
}

void check_same_dtype(const Formula& f, int source) {
  f.check(f.dtype(source) == f.dtype(0), "self (", f.dtype(0), ") and source (", f.dtype(source),
          ") must have the same scalar type");
}

// `names` are those that the operator takes.
Deposit reducing(const Formula& f, std::initializer_list<std::string_view> names) {
  const auto name = f.option<std::string_view>("reduce", "");
  f.check(std::ranges::contains(names, name), "reduce must be one of ", c10::Join(", ", names),
          ", but got ", name);
  return {.reducer = name == "prod" || name == "multiply" ? Reducer::kProduct
                     : name == "amax" || name == "max"    ? Reducer::kMaximum
                     : name == "amin" || name == "min"    ? Reducer::kMinimum
                                                          : Reducer::kSum,
          .includes_table = f.option("include_self", true),
          .averages = name == "mean"};
}

// For (self, dim, index, src), where each element has an index of its own.
void scatter_elements(Formula& f, Deposit deposit) {
  const int64_t dim = dim_of(f);
  const View index = with_a_dim(f.view(2));
  if (f.is_scalar(3)) {
    at::meta::scatter(outline_of(f, 0), dim, outline_of(f, 2), 0);
    deposit.number = 3;
  } else {
    at::meta::scatter(outline_of(f, 0), dim, outline_of(f, 2), outline_of(f, 3));
    deposit.values = with_a_dim(f.view(3));
    deposit.values = deposit.values->as_strided(index.sizes, deposit.values->strides);
  }
  const View table = with_a_dim(amended(f, c10::MemoryFormat::Contiguous));
  if (index.numel() == 0) return f.walk({0});  // it may have any dtype and dims
  scatter_into(f, Places::along(table, dim, index, index.sizes, {.is_index_error = false}),
               deposit);
}

void scatter(Formula& f) {
  scatter_elements(f, f.option("reduce") != nullptr ? reducing(f, {"add", "multiply"}) : Deposit());
}

void scatter_add(Formula& f) { scatter_elements(f, {.reducer = Reducer::kSum}); }

void scatter_reduce(Formula& f) {
  scatter_elements(f, reducing(f, {"sum", "prod", "mean", "amax", "amin", "max", "min"}));
}

// For (self, dim, index, source), where each slice of the source has an index.
void scatter_slices(Formula& f, Deposit deposit, const IndexRules& rules) {
  const View table = with_a_dim(amended(f, c10::MemoryFormat::Contiguous));
  const Places places = Places::slices(table, dim_of(f), f.view(2), rules);
  deposit.values = reshaped(f, f.view(3), places.sizes());
  scatter_into(f, places, deposit);
}

void check_slices(const Formula& f) {
  const int64_t dim = dim_of(f);
  const at::Tensor& index = f.tensor(2);
  TORCH_CHECK_INDEX(index.dim() <= 1, f.name(), "(): Index is supposed to be a vector, but has ",
                    index.dim(), " dims");
  check_index_dtype(f, 2, /*takes_int32=*/true);
  check_same_dtype(f, 3);
  DimVector wanted(f.tensor(0).sizes());
  if (!wanted.empty()) wanted[dim] = index.numel();
  f.check(f.tensor(3).sizes() == wanted && (!wanted.empty() || index.numel() == 1), "for ",
          index.numel(), " indices along dim ", dim, " of a tensor of shape ", f.tensor(0).sizes(),
          ", the source cannot have shape ", f.tensor(3).sizes());
}

void index_add(Formula& f) {
  constexpr int kAlpha = 4;
  check_slices(f);
  const bool scales = !f.equals(kAlpha, 1);
  // The CPU hands these to scatter_add, which has another type of error.
  const int64_t rank = f.tensor(0).dim();
  const bool as_scatter =
      rank > 1 && !scales && f.dtype(2) == at::kLong && (dim_of(f) == 0 || dim_of(f) == rank - 1);
  scatter_slices(
      f, {.reducer = Reducer::kSum, .factor = scales ? std::optional(kAlpha) : std::nullopt},
      {.is_index_error = !as_scatter});
}

void index_reduce(Formula& f) {
  const Deposit deposit = reducing(f, {"prod", "mean", "amax", "amin"});
  check_slices(f);
  scatter_slices(f, deposit, {});
}

void index_copy(Formula& f) {
  at::meta::index_copy(outline_of(f, 0), dim_of(f), outline_of(f, 2), outline_of(f, 3));
  scatter_slices(f, {}, {});
}

// The values of an argument that may be a number.
Deposit of_argument(const Formula& f, int argument) {
  return f.is_number(argument) ? Deposit{.number = argument} : Deposit{.values = f.view(argument)};
}

void index_fill(Formula& f) {
  f.check(f.is_scalar(3) || f.tensor(3).dim() == 0,
          "only a 0-dimensional value tensor is supported");
  TORCH_CHECK_INDEX(f.dtype(2) == at::kLong,
                    "index_fill(): Expected dtype int64 for index, but got ", f.dtype(2));
  const bool is_complex = c10::isComplexType(f.dtype(0));
  f.check(is_complex || !c10::isComplexType(f.dtype(3)), "a complex value cannot be put in a '",
          f.dtype(0), "' tensor");
  const int64_t dim = dim_of(f);
  f.check(f.tensor(2).dim() <= 1, "Index has to be a vector/scalar");
  const View table = with_a_dim(amended(f, c10::MemoryFormat::Preserve));
  scatter_into(f, Places::slices(table, dim, f.view(2), {.wraps = true}), of_argument(f, 3));
}

std::optional<Reducer> accumulation(const Formula& f) {
  return f.option("accumulate", false) ? std::optional(Reducer::kSum) : std::nullopt;
}

void index_put(Formula& f) {
  const Places places = Places::advanced(f, amended(f, c10::MemoryFormat::Preserve), 1);
  f.check(at::is_expandable_to(f.tensor(2).sizes(), places.sizes()),
          "shape mismatch: value tensor of shape ", f.tensor(2).sizes(),
          " cannot be broadcast to indexing result of shape ", c10::IntArrayRef(places.sizes()));
  check_same_dtype(f, 2);
  Deposit deposit = of_argument(f, 2);
  deposit.reducer = accumulation(f);
  deposit.is_distinct = f.option("unsafe", false);  // see resolve_index_list()
  scatter_into(f, places, deposit);
}

void put(Formula& f) {
  check_index_dtype(f, 1, /*takes_int32=*/false);
  check_same_dtype(f, 2);
  const View index = f.view(1);
  TORCH_CHECK_INDEX(f.tensor(2).numel() == index.numel(), "put(): the source has ",
                    f.tensor(2).numel(), " elements, and the index ", index.numel());
  const Places places = Places::flat(amended(f, c10::MemoryFormat::Preserve), index);
  scatter_into(f, places,
               {.values = reshaped(f, f.view(2), index.sizes), .reducer = accumulation(f)});
}

void embedding_dense_backward(Formula& f) {
  const View gradient = f.view(0);
  const View index = f.view(1);
  check_index_dtype(f, 1, /*takes_int32=*/true);
  f.check(gradient.dim() > 0 && gradient.numel() == index.numel() * gradient.sizes.back(),
          "a gradient of shape ", f.tensor(0).sizes(), " does not have a row for each of ",
          index.numel(), " indices");
  const int64_t width = gradient.sizes.back();
  const auto words = f.option<int64_t>("num_weights", 0);
  f.check(words >= 0, "num_weights must not be negative, but is ", words);
  f.set_out_dtype(Formula::OutDtype::kSame);
  const View table = f.result(0, gradient.dtype, {words, width});
  f.walk(table.sizes);
  f.write(table, f.constant(0, table.dtype));

  const Places places = Places::slices(table, 0, reshaped(f, index, {index.numel()}),
                                       {.skipped = f.option<int64_t>("padding_idx", -1)});
  scatter_into(f, places,
               {.values = reshaped(f, gradient, places.sizes()),
                .reducer = Reducer::kSum,
                .includes_table = false,
                .averages = f.option("scale_grad_by_freq", false)});
}

// Zeros, but for the places in each plane that the indices name.
void max_unpool(Formula& f) {
  const View self = f.view(0);
  const DimVector plane = f.option("output_size")->toDimVector();
  const int64_t rank = f.name().ends_with("3d") ? 3 : 2;
  const int64_t first = self.dim() - rank;
  check_index_dtype(f, 1, /*takes_int32=*/false);
  f.check((first == 1 || first == 2) && std::ranges::min(f.tensor(0).sizes().slice(1)) > 0,
          "Expected a ", rank + 1, "D or ", rank + 2,
          "D input with non-zero size for non-batch dimensions, but got ", f.tensor(0).sizes());
  f.check(f.tensor(1).sizes() == self.sizes, "Expected shape of indices to be same as that of the ",
          "input tensor (", f.tensor(0).sizes(), ") but got ", f.tensor(1).sizes());
  f.check(std::ssize(plane) == rank && std::ranges::min(plane) >= 0, "output_size must be ", rank,
          " numbers that are not negative, but got ", c10::IntArrayRef(plane));
  if (rank == 3) {
    const DimVector strides = f.option("stride")->toDimVector();
    f.check(strides.size() == 3 && std::ranges::min(strides) > 0 &&
                f.option("padding")->toListRef().size() == 3,
            "stride and padding must be three numbers each, and strides greater than zero");
  }
  f.require(self.dtype, kReals);
  f.set_out_dtype(Formula::OutDtype::kSame);
  DimVector sizes(self.sizes.begin(), self.sizes.begin() + first);
  DimVector entries = sizes;
  entries.push_back(c10::multiply_integers(self.sizes.begin() + first, self.sizes.end()));
  sizes.append(plane);
  const c10::MemoryFormat format =
      rank == 2 && first == 2 ? f.tensor(0).suggest_memory_format() : c10::MemoryFormat::Contiguous;
  const View table = f.result(0, self.dtype, sizes, strides_in(format, sizes));
  f.walk(sizes);
  f.write(table, f.constant(0, table.dtype));

  const View index = reshaped(f, f.view(1), entries);
  DimVector strides(table.strides.begin(), table.strides.begin() + first);
  strides.push_back(0);
  const Places places{
      .table = table,
      .start = table.as_strided(entries, strides),
      .first_entry = first,
      .end_entry = first + 1,
      .indices = {{index, -1, plane, {table.strides.begin() + first, table.strides.end()}}},
      .rules = {.is_index_error = false}};
  scatter_into(f, places, {.values = reshaped(f, self, entries)});
}

}  // namespace

Rows scattering_rows() {
  constexpr int kTraits = kMixes | kKeepsApart;
  return {
      {"scatter", "src value reduce value_reduce src_out value_out reduce_out value_reduce_out",
       scatter, kOnVulkan, kTraits},
      {"scatter_add", kTensors, scatter_add, kOnVulkan, kTraits},
      {"scatter_reduce", "two two_out", scatter_reduce, kOnVulkan, kTraits},
      {"index_add", kTensors, index_add, kOnVulkan, kTraits},
      {"index_reduce", kTensors, index_reduce, kOnVulkan, kTraits},
      {"index_copy", kTensors, index_copy, kOnVulkan, kTraits},
      {"index_fill", "int_Scalar int_Tensor", index_fill, kOnVulkan, kMixes},
      {"_index_put_impl", "default", index_put, kOnVulkan, kTraits},
      {"put", "default", put, kOnVulkan, kTraits},
      {"embedding_dense_backward", "default", embedding_dense_backward, kOnVulkan, kMixes},
      {"max_unpool2d", kTensors, max_unpool, kOnVulkan, kTraits},
      {"max_unpool3d", kTensors, max_unpool, kOnVulkan, kTraits},
  };
}

}  // namespace tk
