#include "ops/meanings/convolving.h"

#include <numeric>

namespace tk {
namespace {

// The dims of a walk: [batch, group, written channel, places..., phases..., read channel, taps...].
// For the kernel, the response's channels count as the written ones.
struct Dims {
  static constexpr int64_t kBatch = 0;
  static constexpr int64_t kGroup = 1;
  static constexpr int64_t kWritten = 2;

  int64_t spatial;

  [[nodiscard]] static int64_t place(int64_t axis) { return 3 + axis; }
  [[nodiscard]] int64_t phase(int64_t axis) const { return place(spatial) + axis; }
  [[nodiscard]] int64_t read() const { return phase(spatial); }
  [[nodiscard]] int64_t tap(int64_t axis) const { return read() + 1 + axis; }
  [[nodiscard]] int64_t rank() const { return tap(spatial); }

  [[nodiscard]] static DimMask from(int64_t first, int64_t end) {
    DimMask dims;
    for (int64_t dim = first; dim < end; ++dim) dims.set(dim);
    return dims;
  }
};

// Lays a tensor along `dims`, and its dim `grouped` along the groups too. It stays dim by dim where
// it can, so that a fused chain can go on from it.
View lay(const View& view, size_t grouped, int64_t groups, DimVector dims, int64_t rank) {
  if (groups == 1) return view.along(dims, rank);
  const int64_t each = view.sizes[grouped] / groups;
  dims.insert(dims.begin() + grouped, Dims::kGroup);
  if (each != 1) return view.unflatten(grouped, {groups, each}).along(dims, rank);
  dims.erase(dims.begin() + grouped + 1);
  return view.along(dims, rank);
}

// `dims`, and then `count` from `first` on.
DimVector with_range(DimVector dims, int64_t first, int64_t count) {
  for (int64_t dim = first; dim < first + count; ++dim) dims.push_back(dim);
  return dims;
}

// An index along a spatial dim of a tensor: `start`, and so many steps along each dim of the walk.
struct Coordinate {
  int64_t start = 0;
  c10::SmallVector<std::pair<int64_t, int64_t>, 3> steps;
};

// A tensor as a walk meets it, with its first two dims along `leading`.
struct Window {
  const View& tensor;
  size_t grouped;
  DimVector leading;
  c10::SmallVector<Coordinate, 3> coordinates;
};

class Walk {
 public:
  Walk(Formula& f, int64_t groups, DimVector sizes, DimMask reduced)
      : f_(f), groups_(groups), sizes_(std::move(sizes)) {
    f.walk(sizes_, reduced);
  }

  [[nodiscard]] View laid(const View& view, size_t grouped, const DimVector& dims) const {
    return lay(view, grouped, groups_, dims, std::ssize(sizes_));
  }

  // For a window that stays inside its tensor.
  [[nodiscard]] View view_of(const Window& window) const {
    View view = first_element(window);
    for (size_t axis = 0; axis < window.coordinates.size(); ++axis) stride_over(view, window, axis);
    return view;
  }

  // 0 outside the tensor.
  [[nodiscard]] Expression read(const Window& window) const {
    const View& tensor = window.tensor;
    if (f_.row_length() == 0) return {f_, f_.constant(0, wide(tensor.dtype))};
    View start = first_element(window);
    std::optional<Expression> steps;
    std::optional<Expression> inside;
    for (size_t axis = 0; axis < window.coordinates.size(); ++axis) {
      const Coordinate& coordinate = window.coordinates[axis];
      DimVector strides(sizes_.size());
      int64_t last = coordinate.start;
      bool is_plain = coordinate.start >= 0;
      for (const auto& [dim, step] : coordinate.steps) {
        if (sizes_[dim] > 1) strides[dim] = step;
        last += (sizes_[dim] - 1) * strides[dim];
        is_plain &= strides[dim] >= 0;
      }
      if (is_plain && last < tensor.sizes[2 + axis]) {
        stride_over(start, window, axis);
        continue;
      }
      const Expression index(f_, f_.index(strides, at::kInt, coordinate.start));
      const Expression step = index.to(Formula::step_dtype(tensor)) * tensor.strides[2 + axis];
      const Expression is_index = index.is("is_index", tensor.sizes[2 + axis]);
      steps.emplace(steps ? *steps + step : step);
      inside.emplace(inside ? inside->apply("bitwise_and", is_index) : is_index);
    }
    if (!steps) return read_widened(f_, start, tensor.dtype);
    return Expression(f_, f_.load(tensor, start, *steps, *inside)).to(wide(tensor.dtype));
  }

  void write_sum(const View& to, const Expression& term, const std::optional<View>& bias) const {
    const Expression sum = term.reduce(Reducer::kSum);
    f_.write(to,
             bias ? sum + read_widened(f_, laid(*bias, 0, {Dims::kWritten}), bias->dtype) : sum);
  }

 private:
  [[nodiscard]] View first_element(const Window& window) const {
    const View& tensor = window.tensor;
    return laid(tensor.as_strided(c10::IntArrayRef(tensor.sizes).slice(0, 2),
                                  c10::IntArrayRef(tensor.strides).slice(0, 2)),
                window.grouped, window.leading);
  }

  void stride_over(View& view, const Window& window, size_t axis) const {
    const int64_t stride = window.tensor.strides[2 + axis];
    view = view.as_strided(view.sizes, view.strides, window.coordinates[axis].start * stride);
    for (const auto& [dim, step] : window.coordinates[axis].steps) {
      view.sizes[dim] = sizes_[dim];
      view.strides[dim] = sizes_[dim] > 1 ? step * stride : 0;
    }
  }

  Formula& f_;
  int64_t groups_;
  DimVector sizes_;
};

// What the response and the kernel are both sums over.
struct Correlation {
  Correlation(Formula& f, const Convolution& c, DimMask reduced)
      : dims{std::ssize(c.stride)},
        walk(f, c.groups, sizes_of(c), reduced),
        kernel(walk.laid(c.kernel, 0,
                         with_range({Dims::kWritten, dims.read()}, dims.tap(0), dims.spatial))),
        response(
            walk.laid(c.response, 1,
                      with_range({Dims::kBatch, Dims::kWritten}, Dims::place(0), dims.spatial))),
        image{c.image, 1, {Dims::kBatch, dims.read()}} {
    for (int64_t axis = 0; axis < dims.spatial; ++axis) {
      image.coordinates.push_back(
          {-c.padding[axis],
           {{Dims::place(axis), c.stride[axis]}, {dims.tap(axis), c.dilation[axis]}}});
    }
  }

  static DimVector sizes_of(const Convolution& c) {
    DimVector sizes{c.image.sizes[0], c.groups, c.kernel.sizes[0] / c.groups};
    sizes.append(c.response.sizes.begin() + 2, c.response.sizes.end());
    sizes.append(c.stride.size(), 1);
    sizes.append(c.kernel.sizes.begin() + 1, c.kernel.sizes.end());
    return sizes;
  }

  Dims dims;
  Walk walk;
  View kernel;
  View response;
  Window image;
};

// Along one axis, an image's index is place * stride + phase. Only some taps meet a phase, evenly
// spaced, and each a whole number of places further back in the response. These neighbouring phases
// differ only in their first tap, which moves on with them.
struct Phases {
  int64_t first = 0;
  int64_t count = 1;
  int64_t places = 0;
  int64_t first_tap = 0;
  int64_t taps = 0;
  int64_t first_place = 0;  // in the response, of the first tap
};

std::vector<Phases> phases_along(const Convolution& c, int64_t axis) {
  const int64_t stride = c.stride[axis];
  const int64_t size = c.image.sizes[2 + axis];
  const int64_t spacing = stride / std::gcd(stride, c.dilation[axis]);
  std::vector<Phases> all;
  for (int64_t phase = 0; phase < std::min(stride, size); ++phase) {
    Phases own{.first = phase, .places = ceil_div(size - phase, stride)};
    for (int64_t tap = 0; tap < std::min(spacing, c.kernel.sizes[2 + axis]); ++tap) {
      const int64_t reach = phase + c.padding[axis] - (tap * c.dilation[axis]);
      if (reach % stride != 0) continue;
      own.first_tap = tap;
      own.taps = ceil_div(c.kernel.sizes[2 + axis] - tap, spacing);
      own.first_place = reach / stride;
    }
    Phases* const last = all.empty() ? nullptr : &all.back();
    const bool continues =
        last != nullptr && last->places == own.places && last->taps == own.taps &&
        (own.taps == 0 ||
         (last->first_place == own.first_place && last->first_tap + last->count == own.first_tap));
    continues ? void(++last->count) : all.push_back(own);
  }
  return all;
}

// One program for each choice of Phases along the axes that `chosen` lacks.
void write_phases(Formula& f, const Convolution& c, const std::optional<View>& bias,
                  const std::vector<Phases>& chosen) {
  const Dims dims{std::ssize(c.stride)};
  if (std::ssize(chosen) < dims.spatial) {
    std::vector<Phases> longer = chosen;
    longer.emplace_back();
    for (const Phases& phases : phases_along(c, std::ssize(chosen))) {
      longer.back() = phases;
      write_phases(f, c, bias, longer);
    }
    return;
  }
  DimVector sizes{c.image.sizes[0], c.groups, c.kernel.sizes[1]};
  sizes.resize(dims.rank());
  sizes[dims.read()] = c.kernel.sizes[0] / c.groups;
  Window image{c.image, 1, {Dims::kBatch, Dims::kWritten}};
  Window kernel{c.kernel, 0, {dims.read(), Dims::kWritten}};
  Window response{c.response, 1, {Dims::kBatch, dims.read()}};
  for (int64_t axis = 0; axis < dims.spatial; ++axis) {
    const Phases& own = chosen[axis];
    const int64_t place = Dims::place(axis);
    const int64_t common = std::gcd(c.stride[axis], c.dilation[axis]);
    sizes[place] = own.places;
    sizes[dims.phase(axis)] = own.count;
    sizes[dims.tap(axis)] = own.taps;
    image.coordinates.push_back({own.first, {{place, c.stride[axis]}, {dims.phase(axis), 1}}});
    kernel.coordinates.push_back(
        {own.first_tap, {{dims.phase(axis), 1}, {dims.tap(axis), c.stride[axis] / common}}});
    response.coordinates.push_back(
        {own.first_place, {{place, 1}, {dims.tap(axis), -c.dilation[axis] / common}}});
  }
  const Walk walk(f, c.groups, sizes, Dims::from(dims.read(), dims.rank()));
  walk.write_sum(walk.view_of(image), walk.read(kernel) * walk.read(response), bias);
}

}  // namespace

void Convolution::write_response(Formula& f, const std::optional<View>& bias) const {
  const Dims dims{std::ssize(stride)};
  const Correlation correlation(f, *this, Dims::from(dims.read(), dims.rank()));
  const Expression weight = read_widened(f, correlation.kernel, kernel.dtype);
  correlation.walk.write_sum(correlation.response,
                             weight * correlation.walk.read(correlation.image), bias);
}

void Convolution::write_image(Formula& f, const std::optional<View>& bias) const {
  write_phases(f, *this, bias, {});
}

void Convolution::write_kernel(Formula& f) const {
  const Dims dims{std::ssize(stride)};
  const Correlation correlation(f, *this,
                                Dims::from(Dims::place(0), dims.phase(0)).set(Dims::kBatch));
  const Expression weight = read_widened(f, correlation.response, response.dtype);
  correlation.walk.write_sum(correlation.kernel, weight * correlation.walk.read(correlation.image),
                             {});
}

}  // namespace tk
