#include "ops/meanings/resample.h"

#include <ATen/ExpandUtils.h>

#include <algorithm>
#include <ranges>

namespace tk {
namespace {

// Reflections and windows reach a few times beyond an extent, and must not overflow an Int.
constexpr int64_t kLargestIntExtent = int64_t{1} << 28;

// The sum over every combination of the taps of the dims that `places` does not have yet.
Expression blend(Formula& f, const View& input, const Resamplings& dims, c10::ArrayRef<Taps> taps,
                 c10::SmallVector<Place, 3>& places) {
  const size_t next = places.size();
  if (next == dims.size()) return load_at(f, input, places);
  std::optional<Expression> sum;
  for (const auto& [index, weight] : taps[next]) {
    places.push_back({dims[next].dim, index});
    const Expression value = blend(f, input, dims, taps, places);
    places.pop_back();
    sum = !weight ? value : sum ? weight->apply("multiply_add", value, *sum) : *weight * value;
  }
  return sum.value();
}

// One program, which walks [window, the stretch of `to`].
void gather_stretch(Formula& f, const View& from, const View& to, const Resampling& along,
                    const Stretch& stretch) {
  const View part = to.narrow(along.dim, stretch.start, stretch.count);
  DimVector sizes{stretch.window};
  sizes.append(part.sizes);
  f.walk(sizes, DimMask().set(0));

  const int64_t outputs = from.sizes[along.dim];
  const int64_t extent = std::max(outputs, to.sizes[along.dim]);
  const Expression input = count_along(f, along.dim + 1, extent) + stretch.start;
  const Expression reader = along.reader(input, count_along(f, 0, extent));
  const Expression output = clamped(reader, 0, outputs - 1);
  const Expression gradient = load_at(f, from, {{along.dim, output}}).to(wide(from.dtype));
  std::optional<Expression> term;
  for (const auto& [index, weight] : along.taps(output)) {
    const Expression share =
        (weight ? *weight * gradient : gradient).where(index.is("eq", input), 0);
    term = term ? *term + share : share;
  }
  f.write(part, term.value().where(reader.is("eq", output), 0).reduce(Reducer::kSum));
}

}  // namespace

ScalarType index_dtype(int64_t extent) {
  return extent <= kLargestIntExtent ? at::kInt : at::kLong;
}

Expression count_along(Formula& f, int64_t dim, int64_t extent) {
  return {f, f.index_along(dim, index_dtype(extent))};
}

Expression clamped(const Expression& value, int64_t least, int64_t greatest) {
  return value.apply("maximum", least).apply("minimum", greatest);
}

Expression is_within(const Expression& index, int64_t size) {
  return index.is("ge", 0).apply("bitwise_and", index.is("lt", size));
}

Expression load_at(Formula& f, const View& table, c10::ArrayRef<Place> places) {
  if (places.empty()) return {f, f.read(table, table.dtype)};
  View start = table;
  std::optional<Expression> steps;
  for (const auto& [dim, index] : places) {
    start = start.narrow(dim, 0, 1);
    const Expression own = index.to(Formula::step_dtype(table)) * table.strides[dim];
    steps = steps ? *steps + own : own;
  }
  return {f, f.load(table, start, steps.value())};
}

void resample(Formula& f, const View& input, const View& output, const Resamplings& dims) {
  f.walk(output.sizes);
  c10::SmallVector<Taps, 3> taps;
  for (const Resampling& along : dims) {
    const int64_t extent = std::max(input.sizes[along.dim], output.sizes[along.dim]);
    taps.push_back(along.taps(count_along(f, along.dim, extent)));
  }
  c10::SmallVector<Place, 3> places;
  f.write(output, blend(f, input, dims, taps, places));
}

void change_each_dim(Formula& f, const View& start, const View& end, c10::IntArrayRef dims,
                     c10::function_ref<void(size_t, const View&, const View&)> change) {
  if (dims.empty()) {
    f.walk(end.sizes);
    return f.write(end, f.read(start, end.dtype));
  }
  // Dims that shrink go first, so that nothing on the way is larger than both of the tensors.
  auto order = std::views::iota(size_t{0}, dims.size()) | std::ranges::to<std::vector>();
  std::ranges::stable_sort(order, {}, [&](size_t which) {
    return static_cast<double>(end.sizes[dims[which]]) /
           static_cast<double>(start.sizes[dims[which]]);
  });
  View from = start;
  for (const size_t which : order) {
    DimVector sizes = from.sizes;
    sizes[dims[which]] = end.sizes[dims[which]];
    const View to = which == order.back()
                        ? end
                        : f.temporary(wide(from.dtype), sizes)
                              .as_strided(sizes, at::infer_dense_strides(sizes, end.strides));
    change(which, from, to);
    from = to;
  }
}

void resample_backward(Formula& f, const View& grad_output, const View& grad_input,
                       const Resamplings& dims) {
  DimVector changed;
  for (const Resampling& along : dims) changed.push_back(along.dim);
  change_each_dim(f, grad_output, grad_input, changed,
                  [&](size_t which, const View& from, const View& to) {
                    for (const Stretch& stretch : dims[which].stretches)
                      gather_stretch(f, from, to, dims[which], stretch);
                  });
}

}  // namespace tk
