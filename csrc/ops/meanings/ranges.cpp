// Tensors that are made from their own indices.

#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/RangeUtils.h>
#include <c10/util/strides.h>

#include <algorithm>
#include <cmath>

#include "ops/meanings/elementwise.h"
#include "ops/meanings/resample.h"

namespace tk {
namespace {

ScalarType asked_dtype(const Formula& f, ScalarType otherwise) {
  return f.out() != nullptr ? f.out()->scalar_type() : f.option("dtype", otherwise);
}

c10::Scalar real_number(Formula& f, int argument) {
  refuse_complex(f, f.dtype(argument));
  return f.number(argument);
}

// Walks a sequence. An `out` of the right length keeps its shape, and is filled row by row.
struct Sequence {
  Sequence(Formula& f, ScalarType dtype, int64_t length)
      : result(f.result(0, dtype,
                        f.out() != nullptr && f.out()->numel() == length
                            ? f.out()->sizes()
                            : c10::IntArrayRef(length))),
        index(f, walk(f, length)) {}

  View result;
  Expression index;

 private:
  Value walk(Formula& f, int64_t length) const {
    f.walk(result.sizes);
    return f.index(c10::contiguous_strides(result.sizes),
                   std::in_range<int32_t>(length) ? at::kInt : at::kLong);
  }
};

// The numbers are constants of the launch, so new ones need a new plan but no new kernel.
void arange(Formula& f) {
  refuse_other_memory(f);
  if (f.out() == nullptr && !f.device().has_index()) f.refuse("the device has no index");
  const bool has_start = f.is_scalar(1);
  const c10::Scalar start = has_start ? real_number(f, 0) : 0;
  const c10::Scalar end = real_number(f, has_start ? 1 : 0);
  const c10::Scalar step = has_start && f.is_scalar(2) ? real_number(f, 2) : 1;
  const bool whole = start.isIntegral(true) && end.isIntegral(true) && step.isIntegral(true);
  const ScalarType dtype =
      asked_dtype(f, whole ? at::kLong : c10::get_default_dtype_as_scalartype());
  refuse_complex(f, dtype);
  f.require(dtype, kIntegers | kReals);
  // Some versions of PyTorch would divide by a step that they have truncated to 0.
  const int64_t length = dtype == at::kLong && std::abs(step.toDouble()) >= 1
                             ? at::native::compute_arange_size<int64_t>(start, end, step)
                             : at::native::compute_arange_size<double>(start, end, step);
  const Sequence sequence(f, dtype, length);
  // Narrow integers wrap in the same way as the Longs in which PyTorch counts.
  const Expression index = sequence.index.to(wide(dtype));
  const auto constant = [&](const c10::Scalar& number) {
    check_fits(number, c10::isFloatingType(dtype) ? wide(dtype) : at::kLong);
    return f.constant(c10::isFloatingType(dtype) ? number : number.toLong(), wide(dtype));
  };
  f.write(sequence.result, index.apply("multiply_add", constant(step), constant(start)));
}

// The number as an element of `dtype` holds it.
double rounded_to(const c10::Scalar& number, ScalarType dtype) {
  check_fits(number, dtype);
  if (dtype == at::kHalf) return number.toHalf();
  if (dtype == at::kBFloat16) return number.toBFloat16();
  if (dtype == at::kFloat) return number.toFloat();
  if (dtype == at::kByte) return number.toByte();
  return dtype == at::kDouble ? number.toDouble() : std::trunc(number.toDouble());
}

// Each half counts from its own end, so that both ends are exact.
Expression evenly_spaced(Formula& f, const Sequence& sequence) {
  const ScalarType dtype = sequence.result.dtype;
  const int64_t last = sequence.result.numel() - 1;
  f.require(dtype, kIntegers | kReals);
  const double from = rounded_to(real_number(f, 0), dtype);
  const double to = rounded_to(real_number(f, 1), dtype);
  // Past 2^24 a float misses whole numbers, and may round an end out of the dtype's range.
  const bool outgrows_float =
      !c10::isFloatingType(dtype) && std::max(std::abs(from), std::abs(to)) > 0x1p24;
  const ScalarType real = dtype == at::kDouble || outgrows_float ? at::kDouble : at::kFloat;
  const Expression start(f, f.constant(from, real));
  const Expression end(f, f.constant(to, real));
  const Expression is_early = sequence.index.is("lt", (last + 1) / 2);
  const Expression steps = sequence.index.where(is_early, sequence.index - last);
  return ((end - start) / last).apply("multiply_add", steps, start.where(is_early, end));
}

Sequence sequence_of_steps(Formula& f) {
  const int64_t steps = f.option("steps")->toInt();
  f.check(steps >= 0, "number of steps must be non-negative, but got ", steps);
  refuse_complex(f, f.out()->scalar_type());
  return {f, f.out()->scalar_type(), steps};
}

void linspace(Formula& f) {
  const Sequence sequence = sequence_of_steps(f);
  const View& result = sequence.result;
  if (result.numel() == 0) return;
  f.write(result, result.numel() == 1 ? f.checked_scalar(0, result.dtype)
                                      : Value(evenly_spaced(f, sequence)));
}

void logspace(Formula& f) {
  const Sequence sequence = sequence_of_steps(f);
  const View& result = sequence.result;
  if (!c10::isFloatingType(result.dtype))
    f.refuse("a power that is a hair below a whole number would be truncated");
  const double base = f.option("base")->toDouble();
  if (result.numel() == 0) return;
  if (result.numel() == 1) {
    const double only = std::pow(base, real_number(f, 0).toDouble());
    return f.write(result, f.constant(only, result.dtype));
  }
  const Expression exponent = evenly_spaced(f, sequence);
  f.write(result, f.apply_costly("pow", exponent.dtype(), {exponent.like(base), exponent}));
}

// How far each element of a walk over matrices lies to the right of the main diagonal.
Expression diagonal_of(Formula& f, c10::IntArrayRef sizes) {
  const int64_t last = std::ssize(sizes) - 1;
  const int64_t extent = std::max(sizes[last], sizes[last - 1]);
  return count_along(f, last, extent) - count_along(f, last - 1, extent);
}

void eye(Formula& f) {
  const int64_t rows = f.option("n")->toInt();
  const DimVector sizes{rows, f.option("m", rows)};
  f.check(sizes[0] >= 0, "n must be greater or equal to 0, got ", sizes[0]);
  f.check(sizes[1] >= 0, "m must be greater or equal to 0, got ", sizes[1]);
  f.walk(sizes);
  f.write(f.result(0, f.out()->scalar_type(), sizes), diagonal_of(f, sizes).is("eq", 0));
}

Value triangle(Formula& f) {
  const at::Tensor& self = f.tensor(0);
  f.check(self.dim() >= 2, "input tensor must have at least 2 dimensions, but has ", self.dim());
  if (f.in_place() && at::has_internal_overlap(self) == at::MemOverlap::Yes)
    f.refuse("the tensor is expanded");
  f.set_contiguous();
  const Expression element(f, read_unpromoted(f, ~0));
  const int64_t diagonal = std::clamp(f.option("diagonal")->toInt(), -self.size(-2), self.size(-1));
  return element.where(diagonal_of(f, self.sizes()).is(f.name() == "tril" ? "le" : "ge", diagonal),
                       0);
}

// Walks the smallest rectangle round a lower triangle, at least half of which is in it. An upper
// triangle is a lower one turned half way round.
//
//   x x . .     row j of the rectangle has min(first + j, width) elements
//   x x x .
//   x x x x
//   x x x x
void triangle_indices(Formula& f) {
  refuse_other_memory(f);
  const ScalarType dtype = f.option("dtype", at::kLong);
  if (dtype != at::kLong && dtype != at::kInt) f.refuse("indices are int32 or int64");
  const int64_t rows = f.option("row")->toInt();
  const int64_t columns = f.option("col")->toInt();
  f.check(rows >= 0, "row must be non-negative, got ", rows);
  f.check(columns >= 0, "col must be non-negative, got ", columns);
  const bool upper = f.name() == "triu_indices";
  const int64_t given = std::clamp(f.option("offset")->toInt(), -rows, columns);
  const int64_t diagonal = upper ? columns - rows - given : given;
  const int64_t top = std::max<int64_t>(-diagonal, 0);
  const int64_t height = rows - top;
  const int64_t width = std::min(columns, rows + diagonal);
  const int64_t first = std::min(width, top + diagonal + 1);
  const int64_t count = (height * width) - ((width - first) * (width - first + 1) / 2);

  const View result = f.result(0, dtype, {2, count});
  f.walk({height, width});
  const Expression row = count_along(f, 0, height * width);
  const Expression column = count_along(f, 1, height * width);
  const Expression growing = row.apply("minimum", width - first);
  const Expression place = (growing * first) + (growing * (growing - 1)).apply("div_trunc", 2) +
                           ((row - growing) * width) + column;
  const auto turned = [&](const Expression& index, int64_t size) {
    return upper ? -index + (size - 1) : index;
  };
  const std::array indices{turned(row.to(dtype) + top, rows), turned(column.to(dtype), columns)};
  for (const int which : {0, 1}) {
    const View line = result.narrow(0, which, 1);
    f.store(line, line.narrow(1, 0, 1), turned(place, count), indices.at(which),
            column.is("lt", row + first));
  }
}

}  // namespace

// aten builds the other forms of linspace, logspace and eye from those with `out`.
Rows range_rows() {
  return {
      {"arange", "default start start_step start_out", arange},
      {"linspace", "out", linspace, kOnVulkan},
      {"logspace", "out", logspace, kOnVulkan},
      {"eye", "out m_out", eye, kOnVulkan},
      {"tril", kTensors, triangle},
      {"triu", kTensors, triangle},
      {"tril_indices", "default", triangle_indices, kOnVulkan, kMixes},
      {"triu_indices", "default", triangle_indices, kOnVulkan, kMixes},
  };
}

}  // namespace tk
