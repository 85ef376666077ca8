// Operators that read a table where indices say.

#include <ATen/EmptyTensor.h>
#include <ATen/WrapDimUtils.h>
#include <ATen/ops/gather_meta_dispatch.h>
#include <ATen/ops/index_meta_dispatch.h>

#include "ops/layout.h"
#include "ops/meanings/places.h"
#include "ops/probe.h"

namespace tk {
namespace {

// Declares the result, which has the dtype of the first argument.
View gathered(Formula& f, c10::IntArrayRef sizes, std::optional<c10::IntArrayRef> strides = {}) {
  f.set_out_dtype(Formula::OutDtype::kSame);
  return strides ? f.result(0, f.dtype(0), sizes, *strides) : f.result(0, f.dtype(0), sizes);
}

void fetch(Formula& f, Places places, const View& result) {
  places.pair_with(f, result);
  places.widen();
  f.walk(places.sizes());
  f.write(places.values, f.load(places.table, places.start, places.locate(f).steps));
}

void index_select(Formula& f) {
  const int64_t rank = f.tensor(0).dim();
  const int64_t dim = at::maybe_wrap_dim(f.option<int64_t>("dim", 0), rank);
  const View index = f.view(2);
  TORCH_CHECK_INDEX(index.dim() <= 1, "index_select(): Index is supposed to be a vector, but has ",
                    index.dim(), " dims");
  f.check(rank > 0 || index.numel() == 1, "Index to scalar can have only 1 value, got ",
          index.numel());
  check_index_dtype(f, 2, /*takes_int32=*/true);
  // The CPU has loops of its own, with another type of error, for these.
  const bool is_index_error = rank < 2 || (dim != 1 && f.tensor(0).numel() > 0);
  const Places places =
      Places::slices(with_a_dim(f.view(0)), dim, index, {.is_index_error = is_index_error});
  fetch(f, places, gathered(f, c10::IntArrayRef(places.sizes()).slice(0, rank)));
}

void gather(Formula& f) {
  const auto given = f.option<int64_t>("dim", 0);
  at::meta::gather(outline_of(f, 0), given, outline_of(f, 2));
  const View table = with_a_dim(f.view(0));
  const View index = with_a_dim(f.view(2));
  const View result = gathered(f, f.tensor(2).sizes());
  if (index.numel() == 0) return f.walk({0});  // it may have any dtype and dims
  fetch(f,
        Places::along(table, at::maybe_wrap_dim(given, table.dim()), index, index.sizes,
                      {.is_index_error = false}),
        result);
}

void take(Formula& f) {
  check_index_dtype(f, 1, /*takes_int32=*/false);
  fetch(f, Places::flat(f.view(0), f.view(1)), gathered(f, f.tensor(1).sizes()));
}

// The result's strides follow those of the table and of the indices, as aten itself works out.
void index(Formula& f) {
  const Places places = Places::advanced(f, f.view(0), 1);
  c10::List<std::optional<at::Tensor>> outlines;
  outlines.resize(f.items(1).size());
  const BareDispatch bare;
  const c10::IntArrayRef shape =
      c10::IntArrayRef(places.sizes())
          .slice(places.first_entry, places.end_entry - places.first_entry);
  const auto items = f.items(1);
  for (const Places::Index& each : places.indices) {
    const at::Tensor& given = items[each.dim].toTensor();
    at::Tensor outline =
        at::detail::empty_strided_meta(shape, broadcast_strides(given, shape), at::kLong);
    // It would convert int32 indices, by a kernel that may be Python's.
    if (given.scalar_type() == at::kInt)
      outline.unsafeGetTensorImpl()->set_sizes_and_strides(
          shape, strides_like(outline, c10::MemoryFormat::Preserve));
    outlines[each.dim] = outline;
  }
  const at::Tensor outline = at::meta::index(outline_of(f, 0), outlines);
  fetch(f, places, gathered(f, places.sizes(), outline.strides()));
}

}  // namespace

Rows gathering_rows() {
  constexpr int kTraits = kMixes | kKeepsApart;
  return {
      {"index_select", kTensors, index_select, kOnVulkan, kTraits},
      {"gather", kTensors, gather, kOnVulkan, kTraits},
      {"take", kTensors, take, kOnVulkan, kTraits},
      {"index", "Tensor Tensor_out", index, kOnVulkan, kTraits},
  };
}

}  // namespace tk
