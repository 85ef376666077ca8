#include "ops/align.h"

#include <ATen/WrapDimUtils.h>

namespace tk {

at::Tensor align_dims(const at::Tensor& other, const at::Tensor& self, int64_t axis) {
  const int64_t rank = self.dim();
  // As in Paddle, -1 lines up the last dims, and trailing dims of size 1 may hang over.
  const int64_t first =
      axis == -1 ? std::max<int64_t>(rank - other.dim(), 0) : at::maybe_wrap_dim(axis, rank);
  at::Tensor view = other.alias();
  for (int64_t dim = other.dim() - 1; dim >= 0; --dim) {
    const c10::SymInt size = other.sym_size(dim);
    const bool inside = first + dim < rank;
    const c10::SymInt beside = inside ? self.sym_size(first + dim) : c10::SymInt(1);
    const c10::SymBool broadcasts =
        size.sym_eq(1).sym_or(size.sym_eq(beside)).sym_or(beside.sym_eq(inside ? 1 : 0));
    TORCH_SYM_CHECK(broadcasts, "align(): shape ", other.sym_sizes(),
                    " does not line up with shape ", self.sym_sizes(), " from axis ", axis, " on");
    if (!inside) view = view.squeeze(dim);
  }
  while (first + view.dim() < rank) view = view.unsqueeze(-1);
  while (view.dim() < rank) view = view.unsqueeze(0);
  return view;
}

}  // namespace tk
