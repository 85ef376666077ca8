#include <ATen/ExpandUtils.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ops/cat_meta_dispatch.h>
#include <ATen/ops/empty_strided_meta_dispatch.h>

#include "ops/layout.h"
#include "ops/meanings/elementwise.h"

namespace tk {
namespace {

// For operators that replace their first argument's values, and keep all else about it.
void shape_like_self(Formula& f) {
  f.set_out_dtype(Formula::OutDtype::kSame);
  f.set_strides(strides_like(f.tensor(0), c10::MemoryFormat::Preserve));
}

ScalarType dtype_option(const Formula& f, ScalarType otherwise) {
  const c10::IValue* dtype = f.option("dtype");
  return dtype != nullptr ? dtype->toScalarType() : otherwise;
}

Value fill(Formula& f) {
  f.check(f.is_scalar(1) || f.tensor(1).dim() == 0,
          "only a 0-dimensional value tensor is supported");
  shape_like_self(f);
  return f.is_number(1) ? f.checked_scalar(1, f.dtype(0)) : f.read(1, f.dtype(0));
}

Value zero(Formula& f) {
  shape_like_self(f);
  return f.constant(0, f.dtype(0));
}

Value copy(Formula& f) {
  if (f.tensor(0).device() != f.tensor(1).device()) f.refuse("the copy is between devices");
  f.check(at::is_expandable_to(f.tensor(1).sizes(), f.tensor(0).sizes()), "a source of shape ",
          f.tensor(1).sizes(), " does not broadcast to the destination's shape ",
          f.tensor(0).sizes());
  shape_like_self(f);
  if (at::has_internal_overlap(f.tensor(0)) != at::MemOverlap::Yes && f.out() == nullptr) {
    f.set_strides(DimVector(f.tensor(0).strides()));  // aten keeps even the gaps
  }
  return f.read(1, f.dtype(0));
}

Value convert(Formula& f) {
  refuse_other_memory(f);
  if (f.tensor(0).device() != f.device()) f.refuse("the copy is between devices");
  const c10::IValue* format = f.option("memory_format");
  f.set_strides(strides_like(
      f.tensor(0), format != nullptr ? format->toMemoryFormat() : c10::MemoryFormat::Preserve));
  return f.read(0, dtype_option(f, f.dtype(0)));
}

Value scalar_tensor(Formula& f) {
  refuse_other_memory(f);
  if (!f.device().has_index()) f.refuse("the device has no index");
  return f.checked_scalar(0, dtype_option(f, c10::get_default_dtype_as_scalartype()));
}

void cat(Formula& f) {
  std::vector<View> parts;
  std::vector<at::Tensor> outlines;
  for (size_t item = 0; item < f.items(0).size(); ++item) {
    const View& part = parts.emplace_back(f.view(0, item));
    outlines.push_back(
        at::meta::empty_strided(part.sizes, part.strides, at::device(at::kMeta).dtype(part.dtype)));
  }
  const int64_t asked = f.option("dim")->toInt();
  const at::Tensor outline = at::meta::cat(outlines, asked);  // which checks the parts
  TORCH_CHECK_TYPE(
      f.out() == nullptr || c10::canCast(outline.scalar_type(), f.out()->scalar_type()),
      "cat(): input types can't be cast to the desired output type ", f.out()->scalar_type());
  const View result = f.result(0, outline.scalar_type(), outline.sizes(), outline.strides());
  f.walk({0});
  int64_t start = 0;
  for (const View& part : parts) {
    if (part.numel() == 0) continue;
    const int64_t dim = c10::maybe_wrap_dim(asked, result.dim());
    f.walk(part.sizes);
    f.write(result.narrow(dim, start, part.sizes[dim]), f.read(part, result.dtype));
    start += part.sizes[dim];
  }
}

}  // namespace

Rows copying_rows() {
  return {
      {"fill", kTensorOrScalar, fill, kEveryDoor, kIgnoresSelf | kFills},
      {"zero", kTensors, zero, kEveryDoor, kIgnoresSelf | kFills},
      {"copy", kTensors, copy, kEveryDoor, kIgnoresSelf | kCopies},
      {"cat", kTensors, cat, kInternal, kMixes | kKeepsApart | Operator::kJoins},
      // Outside a fused chain, aten builds these from the others.
      {"clone", "default", convert, kFused},
      {"_to_copy", "default", convert, kFused},
      {"scalar_tensor", "default", scalar_tensor, kFused},
  };
}

}  // namespace tk
