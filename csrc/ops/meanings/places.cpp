#include "ops/meanings/places.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <c10/util/accumulate.h>

#include <bit>
#include <numeric>

namespace tk {
namespace {

// Dtypes of 1 to 16 bytes. No kernel looks at what it only moves.
constexpr std::array kCarriers{at::kByte, at::kShort, at::kInt, at::kLong, at::kComplexDouble};

View expanded(const View& view, c10::IntArrayRef sizes) {
  DimVector strides(sizes.size());
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (view.sizes[dim] != 1) strides[dim + sizes.size() - view.dim()] = view.strides[dim];
  }
  return view.as_strided(sizes, strides);
}

// Without the dims along which it stays put, so that a walk need not have them.
View unexpanded(View view) {
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (view.strides[dim] == 0 && view.sizes[dim] > 0) view.sizes[dim] = 1;
  }
  return view;
}

DimVector consecutive_dims(int64_t first, int64_t count) {
  DimVector dims(count);
  std::ranges::iota(dims, first);
  return dims;
}

Complaint complaint_of(const Places::Index& index, const IndexRules& rules) {
  return {.text = index.dim < 0 ? "index {value} is out of bounds for a tensor of {size} elements"
                                : c10::str("index {value} is out of bounds for dimension ",
                                           index.dim, " with size {size}"),
          .size = c10::multiply_integers(index.sizes),
          .is_index_error = rules.is_index_error};
}

}  // namespace

Places Places::along(const View& table, int64_t dim, const View& index, c10::IntArrayRef sizes,
                     const IndexRules& rules) {
  View start = table.as_strided(sizes, table.strides);
  start.strides[dim] = 0;
  return {.table = table,
          .start = start,
          .first_entry = dim,
          .end_entry = dim + 1,
          .indices = {{index, dim, {table.sizes[dim]}, {table.strides[dim]}}},
          .rules = rules};
}

Places Places::slices(const View& table, int64_t dim, const View& index, const IndexRules& rules) {
  DimVector sizes = table.sizes;
  sizes[dim] = index.numel();
  return along(table, dim, with_a_dim(index).along({dim}, table.dim()), sizes, rules);
}

Places Places::flat(const View& table, const View& index) {
  return {.table = table,
          .start = table.as_strided(index.sizes, DimVector(index.dim())),
          .end_entry = index.dim(),
          .indices = {{index, -1, table.sizes, table.strides}},
          .rules = {.wraps = true}};
}

Places Places::advanced(const Formula& f, const View& table, int argument) {
  const auto items = f.items(argument);
  TORCH_CHECK_INDEX(std::ssize(items) <= table.dim(), "too many indices for tensor of dimension ",
                    table.dim(), " (got ", items.size(), ")");
  Places places{.table = table, .start = table.as_strided({}, {}), .rules = {.wraps = true}};
  DimVector shape;
  for (int64_t dim = 0; dim < table.dim(); ++dim) {
    if (dim >= std::ssize(items) || !items[dim].isTensor() || !items[dim].toTensor().defined()) {
      places.start.sizes.push_back(table.sizes[dim]);
      places.start.strides.push_back(table.strides[dim]);
      continue;
    }
    const View index = f.view(argument, dim);
    TORCH_CHECK_INDEX(index.dtype == at::kLong || index.dtype == at::kInt,
                      "tensors used as indices must be long, int, byte or bool tensors, not ",
                      index.dtype);
    TORCH_CHECK_INDEX(
        at::are_expandable(shape, index.sizes),
        "shape mismatch: indexing tensors could not be broadcast together with shapes ",
        c10::IntArrayRef(shape), ", ", c10::IntArrayRef(index.sizes));
    shape = at::infer_size_dimvector(shape, index.sizes);
    places.indices.push_back({index, dim, {table.sizes[dim]}, {table.strides[dim]}});
  }
  if (places.indices.empty()) f.refuse("none of the indices is a tensor");
  // The entries stand where the indexed dims did, or in front if those are apart.
  const int64_t first = places.indices.front().dim;
  const bool adjacent = places.indices.back().dim - first + 1 == std::ssize(places.indices);
  places.first_entry = adjacent ? first : 0;
  places.end_entry = places.first_entry + std::ssize(shape);
  View& start = places.start;
  start.sizes.insert(start.sizes.begin() + places.first_entry, shape.begin(), shape.end());
  start.strides.insert(start.strides.begin() + places.first_entry, shape.size(), 0);
  for (Index& index : places.indices) {
    const int64_t rank = index.view.dim();
    index.view = index.view.along(consecutive_dims(places.end_entry - rank, rank), start.dim());
  }
  return places;
}

int64_t Places::entries() const {
  return c10::multiply_integers(sizes().begin() + first_entry, sizes().begin() + end_entry);
}

bool Places::varies(int64_t dim) const {
  return std::ranges::any_of(indices,
                             [&](const Index& index) { return index.view.strides[dim] != 0; });
}

c10::SmallVector<View*, 4> Places::views() {
  c10::SmallVector<View*, 4> all{&start, &values};
  for (Index& index : indices) all.push_back(&index.view);
  return all;
}

void Places::pair_with(const Formula& f, const View& paired) {
  for (const Index& index : indices) {
    if (index.view.numel() == 0 || entries() == 0 || c10::multiply_integers(index.sizes) > 0)
      continue;
    constexpr std::string_view kText = "(): every index is out of bounds for a size of 0";
    TORCH_CHECK_INDEX(!rules.is_index_error, f.name(), kText);
    TORCH_CHECK(false, f.name(), kText);
  }
  values = paired;
  const DimVector shape = sizes();
  for (View* view : views()) *view = expanded(*view, shape);
  sort_dims();
  merge_dims();
}

// The entries keep their order, on which it depends who wins a place.
void Places::sort_dims() {
  const auto pace = [&](int64_t dim) {
    return is_entry(dim) ? std::pair(unit(), first_entry) : std::pair(start.strides[dim], dim);
  };
  DimVector order = consecutive_dims(0, start.dim());
  std::ranges::stable_sort(order, std::greater{}, pace);
  DimVector moved(order.size());
  for (size_t place = 0; place < order.size(); ++place)
    moved[order[place]] = static_cast<int64_t>(place);
  for (View* view : views()) *view = view->along(moved, std::ssize(moved));
  if (end_entry == first_entry) return;
  end_entry = moved[end_entry - 1] + 1;
  first_entry = moved[first_entry];
}

void Places::merge_dims() {
  const auto all = views();
  const auto drop = [&](int64_t dim) {
    for (View* view : all) {
      view->sizes.erase(view->sizes.begin() + dim);
      view->strides.erase(view->strides.begin() + dim);
    }
    first_entry -= dim < first_entry ? 1 : 0;
    end_entry -= dim < end_entry ? 1 : 0;
  };
  for (int64_t dim = start.dim() - 1; dim >= 0; --dim) {
    const auto continues = [&](const View* view) {
      return view->strides[dim] == view->strides[dim + 1] * view->sizes[dim + 1];
    };
    const int64_t size = sizes()[dim];
    if (size == 1) {
      drop(dim);
    } else if (dim + 1 < start.dim() && is_entry(dim) == is_entry(dim + 1) &&
               std::ranges::all_of(all, continues)) {
      for (View* view : all) view->sizes[dim + 1] *= size;
      drop(dim);
    }
  }
}

int64_t Places::unit() const {
  int64_t common = 0;
  for (const Index& index : indices) {
    for (size_t dim = 0; dim < index.sizes.size(); ++dim)
      common = index.sizes[dim] > 1 ? std::gcd(common, index.strides[dim]) : common;
  }
  return common > 0 ? common : kVectorBytes;  // any will do, and this one hinders no widening
}

void Places::widen() {
  const auto is_plain = [](const View& view) {
    return !view.conjugated && !view.negated && !view.is_zero && view.buffer != kNoMemory;
  };
  if (!is_plain(table) || !is_plain(values)) return;
  const int64_t last = start.dim() - 1;
  const bool has_rows = last >= 0 && !varies(last) && !is_entry(last) && start.strides[last] == 1 &&
                        values.strides[last] == 1;
  const int narrow = element_size(table.dtype);
  int bytes = has_rows ? kVectorBytes : narrow;
  while (bytes > narrow && !try_to_widen(last, bytes)) bytes /= 2;
  table = table.as_strided({ceil_div(table.bytes(), bytes)}, {1});
  table.dtype = start.dtype = values.dtype =
      kCarriers.at(std::countr_zero(static_cast<unsigned>(bytes)));
}

bool Places::try_to_widen(int64_t dim, int bytes) {
  const int64_t factor = bytes / element_size(table.dtype);
  const auto divides = [&](int64_t number) { return number % factor == 0; };
  const auto is_aligned = [&](const View& view) {
    return (view.misalignment + view.offset) % bytes == 0 &&
           std::ranges::all_of(std::span(view.strides).first(dim), divides);
  };
  if (!divides(sizes()[dim]) || !divides(unit()) || !is_aligned(start) || !is_aligned(values))
    return false;
  for (View* view : views()) view->sizes[dim] /= factor;
  for (View* view : {&start, &values}) {
    for (int64_t& stride : std::span(view->strides).first(dim)) stride /= factor;
  }
  for (Index& index : indices) {
    for (int64_t& stride : index.strides) stride /= factor;
  }
  return true;
}

Places::Located Places::locate(Formula& f, int64_t unit) const {
  std::optional<Located> sum;
  for (const Index& index : indices) {
    const Complaint complaint = complaint_of(index, rules);
    const bool is_long = complaint.size > std::numeric_limits<int32_t>::max();
    const ScalarType dtype = Formula::step_dtype(table);
    const Expression read(f,
                          f.read(unexpanded(index.view), is_long ? at::kLong : index.view.dtype));
    Expression exists =
        both(read.is("ge", rules.wraps ? -complaint.size : 0), read.is("lt", complaint.size));
    Expression count =
        Expression(f, f.checked(read, exists, complaint)).to(is_long ? at::kLong : dtype);
    if (rules.skipped) exists = both(exists, count.is("ne", *rules.skipped));
    if (rules.wraps) count = (count + complaint.size).where(count.is("lt", 0), count);
    DimVector strides = index.strides;
    for (int64_t& stride : strides) stride /= unit;
    const Expression steps = steps_to(count, index.sizes, strides).to(dtype);
    sum = sum ? Located{sum->steps + steps, both(sum->exists, exists)} : Located{steps, exists};
  }
  return sum.value();
}

View with_a_dim(const View& view) { return view.dim() > 0 ? view : view.as_strided({1}, {1}); }

// Each dim that does not continue the faster ones costs a division.
Expression steps_to(Expression count, c10::IntArrayRef sizes, c10::IntArrayRef strides) {
  std::optional<Expression> faster;
  const auto plus_faster = [&](Expression steps) { return faster ? *faster + steps : steps; };
  int64_t size = 1;
  int64_t stride = 0;
  for (size_t dim = sizes.size(); dim-- > 0;) {
    if (sizes[dim] == 1) continue;
    if (size > 1 && strides[dim] != size * stride) {
      const Expression turns = count.apply("div_trunc", size);
      faster = plus_faster((count - (turns * size)) * stride);
      count = turns;
      size = 1;
    }
    if (size == 1) stride = strides[dim];
    size *= sizes[dim];
  }
  return plus_faster(count * stride);
}

at::Tensor outline_of(const Formula& f, int argument) {
  const at::Tensor& tensor = f.tensor(argument);
  return at::detail::empty_strided_meta(tensor.sizes(), tensor.strides(), tensor.scalar_type());
}

void check_index_dtype(const Formula& f, int argument, bool takes_int32) {
  const ScalarType dtype = f.dtype(argument);
  f.check(dtype == at::kLong || (takes_int32 && dtype == at::kInt), "Expected dtype ",
          takes_int32 ? "int32 or int64" : "int64", " for index, but got ", dtype);
}

}  // namespace tk
