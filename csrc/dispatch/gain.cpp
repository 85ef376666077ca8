#include "dispatch/gain.h"

#include <c10/util/env.h>

#include "fuse/deferred.h"
#include "ops/tensors_in.h"

namespace tk {
namespace {

// Below this, slabs are no faster than whole tensors.
constexpr int64_t kDefaultLeastBytes = 16 << 20;

int64_t least_bytes() {
  static const int64_t kLeast =
      c10::utils::get_env("TK_FUSE_CPU_BYTES")
          .transform([](const std::string& text) -> int64_t { return std::stoll(text); })
          .value_or(kDefaultLeastBytes);
  return kLeast;
}

thread_local uint64_t gain_count = 0;

}  // namespace

bool may_gain(const Recording& recording, c10::Device device, int64_t bytes) {
  const bool may = !device.is_cpu() || bytes >= least_bytes() || recording.logs();
  gain_count += may ? 1 : 0;
  return may;
}

bool may_gain(const Recording& recording, ArgumentList arguments) {
  // The sizes that the tensors broadcast to, from the last dim on.
  DimVector sizes;
  int64_t size = 1;
  bool waits = false;
  for (const c10::IValue& argument : arguments) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      waits |= is_pending(storage_of(tensor));
      if (tensor.dim() > 0) size = std::max(size, tensor.element_size());
      sizes.resize(std::max<size_t>(sizes.size(), tensor.dim()), 1);
      for (int64_t dim = 0; dim < tensor.dim(); ++dim)
        sizes[dim] = std::max(sizes[dim], tensor.size(-1 - dim));
    });
  }
  uint64_t bytes = 0;
  sizes.push_back(size);
  const bool is_huge = c10::safe_multiplies_u64(sizes, &bytes) || bytes > INT64_MAX;
  return may_gain(recording, device_of(arguments),
                  waits || is_huge ? INT64_MAX : static_cast<int64_t>(bytes));
}

uint64_t gains() { return gain_count; }

}  // namespace tk
