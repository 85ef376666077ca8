#include "ops/meanings/norm_layout.h"

#include <ATen/MemoryOverlap.h>
#include <c10/util/strides.h>

#include "ops/layout.h"

namespace tk {
namespace {

DimMask dims_from(size_t first) { return DimMask().set() << first; }

}  // namespace

NormLayout::NormLayout(Formula& f)
    : f_(&f),
      input_(f.position("input").value()),
      walked_(input().sizes()),
      strides_(strides_like(input(), input().suggest_memory_format())) {
  f.require(dtype(), kReals);
}

NormLayout NormLayout::of_layers(Formula& f) {
  NormLayout layout(f);
  const DimVector shape = f.option("normalized_shape")->toDimVector();
  const c10::IntArrayRef sizes = layout.input().sizes();
  const std::string mismatch =
      c10::str(f.name(), "(): normalized_shape must be the last one or more of the input's sizes ",
               sizes, ", but is ", c10::IntArrayRef(shape));
  const bool is_rms = f.name().contains("rms");
  TORCH_CHECK_VALUE(!is_rms || shape.size() <= sizes.size(), mismatch);
  TORCH_CHECK(!shape.empty() && shape.size() <= sizes.size() &&
                  sizes.slice(sizes.size() - shape.size()) == c10::IntArrayRef(shape),
              mismatch);
  const size_t first = sizes.size() - shape.size();
  layout.rows_ = dims_from(first);
  layout.sharing_weights_ = ~layout.rows_;
  layout.statistic_sizes_.assign(sizes.begin(), sizes.begin() + first);
  layout.statistic_sizes_.resize(sizes.size(), 1);
  layout.weight_sizes_ = shape;
  if (!is_rms) layout.strides_ = c10::contiguous_strides(sizes);
  return layout;
}

NormLayout NormLayout::of_groups(Formula& f) {
  NormLayout layout(f);
  const c10::IntArrayRef sizes = layout.input().sizes();
  const auto groups = f.option<int64_t>("num_groups", f.option<int64_t>("group", 0));
  if (sizes.size() < 2 || f.option("N", sizes[0]) != sizes[0] ||
      f.option("C", sizes[1]) != sizes[1])
    f.refuse("it takes an input of shape [N, C, ...]");
  f.check(groups > 0 && sizes[1] % groups == 0, "the ", sizes[1],
          " channels must be divisible into a positive number of groups, and not ", groups);
  layout.groups_ = {groups, sizes[1] / groups};
  layout.walked_ = View(0, layout.input()).unflatten(1, layout.groups_).sizes;
  layout.rows_ = dims_from(2);
  layout.sharing_weights_ = dims_from(3).set(0);
  layout.statistic_sizes_ = {sizes[0], groups};
  layout.weight_sizes_ = {sizes[1]};
  return layout;
}

NormLayout NormLayout::of_batches(Formula& f) {
  NormLayout layout(f);
  layout.statistic_sizes_ = layout.weight_sizes_ = {layout.input().size(1)};
  layout.rows_ = layout.sharing_weights_ = dims_from(2).set(0);
  layout.strides_ = strides_like(layout.input(), c10::MemoryFormat::Preserve);
  return layout;
}

bool NormLayout::has(std::string_view name) const {
  const std::optional<int> position = f_->position(name);
  return position && f_->has(*position);
}

bool NormLayout::has_short_rows() const {
  return tk::has_short_rows(*f_, over_elements(f_->view(input_)), rows_);
}

void NormLayout::walk_rows() const { f_->walk(walked_, rows_); }
void NormLayout::walk_weights() const { f_->walk(walked_, sharing_weights_); }

View NormLayout::argument(std::string_view name, c10::IntArrayRef sizes) const {
  f_->check(has(name), name, " must be given");
  View view = f_->view(f_->position(name).value());
  f_->check(view.dtype == dtype() || view.dtype == wide(dtype()), "expected ", name,
            " to be of dtype ", dtype(), " as the input is, but got ", view.dtype,
            "; convert one with .to()");
  if (c10::IntArrayRef(view.sizes) == sizes) return view;
  // Batch norm counts only their elements.
  const bool is_flat = rows_ == sharing_weights_ && sizes.size() == 1 && view.numel() == sizes[0] &&
                       f_->tensor(view.buffer).is_contiguous();
  f_->check(is_flat, "expected ", name, " to be of shape ", sizes, ", but got ",
            c10::IntArrayRef(view.sizes));
  return view.as_strided(sizes, {1});
}

Expression NormLayout::read(const View& view) const { return {*f_, f_->read(view, wide(dtype()))}; }

View NormLayout::over_elements(const View& view) const {
  return groups_.empty() ? view : view.unflatten(1, groups_);
}

View NormLayout::over_rows(const View& view) const {
  return view.sizes.size() == walked_.size() ? view : view.unsqueeze(rows_, std::ssize(walked_));
}

View NormLayout::over_weights(const View& view) const {
  return (groups_.empty() ? view : view.unflatten(0, groups_))
      .unsqueeze(sharing_weights_, std::ssize(walked_));
}

Expression NormLayout::elements(std::string_view name) const {
  return read(over_elements(argument(name, input().sizes())));
}

Expression NormLayout::per_row(std::string_view name) const {
  return read(over_rows(argument(name, statistic_sizes_)));
}

Expression NormLayout::per_weight(std::string_view name) const {
  return read(over_weights(argument(name, weight_sizes_)));
}

void NormLayout::give_elements(int number, Value value) const {
  f_->write(over_elements(f_->result(number, dtype(), input().sizes(), strides_)), value);
}

void NormLayout::give_per_row(int number, Value value, ScalarType dtype) const {
  f_->write(over_rows(f_->result(number, dtype, statistic_sizes_)), value);
}

void NormLayout::give_per_weight(int number, Value value) const {
  ScalarType like = dtype();
  for (const std::string_view name : {"running_mean", "bias", "weight"}) {
    if (has(name)) like = f_->dtype(f_->position(name).value());
  }
  f_->write(over_weights(f_->result(number, like, weight_sizes_)), value);
}

void NormLayout::update(std::string_view name, Value value) const {
  at::assert_no_internal_overlap(f_->tensor(f_->position(name).value()));
  f_->write(over_weights(argument(name, weight_sizes_)), value);
}

}  // namespace tk
