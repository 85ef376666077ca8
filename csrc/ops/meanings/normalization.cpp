// See norm_layout.h. Each meaning serves aten's native operator, which also gives the statistics
// that its gradient needs, and the tk name, which does not.

#include <cfloat>

#include "ops/meanings/norm_layout.h"

namespace tk {
namespace {

double per_term(const Formula& f) { return 1 / static_cast<double>(f.row_length()); }

Expression mean_of(const Formula& f, const Expression& x) {
  return x.reduce(Reducer::kSum) * per_term(f);
}

Expression weighted(const NormLayout& layout, const Expression& x) {
  return layout.has("weight") ? x * layout.per_weight("weight") : x;
}

Expression affine(const NormLayout& layout, const Expression& x) {
  return layout.has("bias") ? weighted(layout, x) + layout.per_weight("bias") : weighted(layout, x);
}

struct Statistics {
  Expression mean;
  Expression variance;
  Expression scale;  // 1 / sqrt(variance + eps)
};

// The second stage also sums what rounding left of the first mean, so that equal terms have none of
// that for a variance.
Moments staged_moments(const Formula& f, const Expression& x) {
  const Expression rough = (x * per_term(f)).reduce(Reducer::kSum);
  const Expression distance = x - rough;
  const Expression distances = distance.reduce(Reducer::kSum);
  const Expression rest = distances / static_cast<double>(f.row_length());
  const Expression squares = (distance * distance).reduce(Reducer::kSum) - distances * rest;
  return {rough + rest, squares.apply("maximum", 0)};
}

Statistics statistics_of(Formula& f, const NormLayout& layout) {
  const Expression x = layout.elements("input");
  const auto [mean, squares] = layout.has_short_rows() ? staged_moments(f, x) : moments_of(f, x);
  const Expression variance = squares * per_term(f);
  // It is found once for a row, and the gradient magnifies its error, so rsqrt will not do.
  return {mean, variance,
          (variance + f.option("eps")->toDouble()).apply("sqrt").apply("reciprocal")};
}

void normalize(const NormLayout& layout, const Statistics& statistics) {
  const Expression x = layout.elements("input");
  layout.give_elements(0, affine(layout, (x - statistics.mean) * statistics.scale));
}

void save(const Formula& f, const NormLayout& layout, const Statistics& statistics,
          ScalarType dtype) {
  if (f.result_count() == 1) return;
  layout.give_per_row(1, statistics.mean, dtype);
  layout.give_per_row(2, statistics.scale, dtype);
}

void layer_norm(Formula& f) {
  const NormLayout layout = NormLayout::of_layers(f);
  layout.walk_rows();
  const Statistics statistics = statistics_of(f, layout);
  normalize(layout, statistics);
  save(f, layout, statistics, wide(layout.dtype()));
}

void group_norm(Formula& f) {
  const NormLayout layout = NormLayout::of_groups(f);
  layout.walk_rows();
  const Statistics statistics = statistics_of(f, layout);
  normalize(layout, statistics);
  const auto weight = f.position("weight").value();
  save(f, layout, statistics, f.dtype(f.has(weight) ? weight : 0));
}

void rms_norm(Formula& f) {
  const NormLayout layout = NormLayout::of_layers(f);
  layout.walk_rows();
  const Expression x = layout.elements("input");
  const auto eps = f.option<double>("eps", x.dtype() == at::kDouble ? DBL_EPSILON : FLT_EPSILON);
  const Expression scale = (mean_of(f, x * x) + eps).apply("rsqrt");
  layout.give_elements(0, weighted(layout, x * scale));
  if (f.result_count() > 1) layout.give_per_row(1, scale, x.dtype());
}

Statistics running_statistics(const Formula& f, const NormLayout& layout) {
  const Expression variance = layout.per_weight("running_var");
  return {layout.per_weight("running_mean"), variance,
          (variance + f.option("eps")->toDouble()).apply("rsqrt")};
}

void track(const Formula& f, const NormLayout& layout, const Statistics& statistics) {
  const double momentum = f.option("momentum")->toDouble();
  const auto count = static_cast<double>(f.row_length());
  const auto move = [&](std::string_view name, const Expression& towards) {
    layout.update(name, layout.per_weight(name) * (1 - momentum) + towards * momentum);
  };
  move("running_mean", statistics.mean);
  move("running_var", statistics.variance * (count / (count - 1)));
}

void batch_norm(Formula& f) {
  const NormLayout layout = NormLayout::of_batches(f);
  const bool trains = f.option("training", true);
  const bool is_empty = layout.input().numel() == 0;
  TORCH_CHECK_VALUE(layout.has("running_mean") == layout.has("running_var"), f.name(),
                    "(): running_mean and running_var must both be given, or neither");
  f.check(!is_empty || !trains || f.result_count() == 1,
          "the input must have at least one element, but its shape is ", layout.input().sizes());
  // The CPU leaves these empty outside training. Only on CUDA can code rely on their values.
  const bool saves = trains || f.device().is_cuda();
  saves ? layout.walk_rows() : f.walk(layout.input().sizes());
  const Statistics statistics = trains ? statistics_of(f, layout) : running_statistics(f, layout);
  normalize(layout, statistics);
  if (trains && !is_empty && layout.has("running_mean")) track(f, layout, statistics);
  if (saves) save(f, layout, statistics, wide(layout.dtype()));
  for (int number = saves ? 3 : 1; number < f.result_count(); ++number)
    f.result(number, number < 3 ? wide(layout.dtype()) : at::kByte, {0});
}

bool is_wanted(const Formula& f, int number) {
  return number < f.result_count() && f.option("output_mask")->toListRef()[number].toBool();
}

struct Saved {
  Expression gradient;    // of the result
  Expression normalized;  // the input, before the weight and the bias
  Expression scale;
};

Saved read_saved(const NormLayout& layout) {
  const Expression scale = layout.per_row("rstd");
  const Expression x = layout.elements("input");
  return {layout.elements("grad_out"),
          (layout.has("mean") ? x - layout.per_row("mean") : x) * scale, scale};
}

// What the normalized values' gradient comes to for the input, once the statistics have had their
// share. They were not `centred` if no mean was taken off.
Expression through_statistics(const Formula& f, const Expression& gradient, const Saved& saved,
                              bool centred) {
  const Expression rest = gradient - saved.normalized * mean_of(f, gradient * saved.normalized);
  return (centred ? rest - mean_of(f, gradient) : rest) * saved.scale;
}

void give_weight_gradients(const Formula& f, const NormLayout& layout, const Saved& saved) {
  if (is_wanted(f, 1))
    layout.give_per_weight(1, (saved.gradient * saved.normalized).reduce(Reducer::kSum));
  if (is_wanted(f, 2)) layout.give_per_weight(2, saved.gradient.reduce(Reducer::kSum));
}

template <NormLayout (*kLayout)(Formula&)>
void norm_backward(Formula& f) {
  const NormLayout layout = kLayout(f);
  if (is_wanted(f, 0)) {
    layout.walk_rows();
    const Saved saved = read_saved(layout);
    layout.give_elements(
        0, through_statistics(f, weighted(layout, saved.gradient), saved, layout.has("mean")));
  }
  if (is_wanted(f, 0) && !is_wanted(f, 1) && !is_wanted(f, 2)) return;
  layout.walk_weights();
  give_weight_gradients(f, layout, read_saved(layout));
}

// Its rows each have one weight, so that one pair of sums serves all three gradients.
void batch_norm_backward(Formula& f) {
  const NormLayout layout = NormLayout::of_batches(f);
  const bool trained = f.option("train", f.option("update", false));
  layout.walk_rows();
  const Expression mean = layout.per_row(trained ? "save_mean" : "running_mean");
  const Expression scale = trained
                               ? layout.per_row(layout.has("save_var") ? "save_var" : "save_invstd")
                               : running_statistics(f, layout).scale;
  const Saved saved{layout.elements("grad_out"), (layout.elements("input") - mean) * scale, scale};
  if (is_wanted(f, 0)) {
    layout.give_elements(
        0, weighted(layout, trained ? through_statistics(f, saved.gradient, saved, true)
                                    : saved.gradient * scale));
  }
  give_weight_gradients(f, layout, saved);
}

}  // namespace

Rows normalization_rows() {
  return {
      {"layer_norm", "default", layer_norm, kNamed, kMixes},
      {"group_norm", "default", group_norm, kNamed, kMixes},
      {"rms_norm", "default", rms_norm, kNamed, kMixes},
      {"batch_norm", "default", batch_norm, kNamed, kMixes},

      {"native_layer_norm", "default", layer_norm, kInternal, kMixes},
      {"native_group_norm", "default", group_norm, kInternal, kMixes},
      {"_fused_rms_norm", "default", rms_norm, kInternal, kMixes},
      {"native_batch_norm", kTensors, batch_norm, kInternal, kMixes},
      {"_native_batch_norm_legit", "default no_stats out no_stats_out", batch_norm, kInternal,
       kMixes},
      {"_batch_norm_with_update", kTensors, batch_norm, kOnVulkan, kMixes},

      {"native_layer_norm_backward", "default", norm_backward<NormLayout::of_layers>, kInternal,
       kMixes},
      {"native_group_norm_backward", "default", norm_backward<NormLayout::of_groups>, kInternal,
       kMixes},
      {"_fused_rms_norm_backward", "default", norm_backward<NormLayout::of_layers>, kInternal,
       kMixes},
      {"native_batch_norm_backward", "default", batch_norm_backward, kInternal, kMixes},
      {"batch_norm_backward", "default", batch_norm_backward, kOnVulkan, kMixes},
  };
}

}  // namespace tk
