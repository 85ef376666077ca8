#pragma once

namespace tk {

/// While any of these exists, aten's own CUDA operators in our table run our kernels, on every
/// thread. A call that our kernels do not take goes to PyTorch's. On ROCm it does nothing.
class Acceleration {
 public:
  Acceleration();
  Acceleration(const Acceleration&) = delete;
  Acceleration& operator=(const Acceleration&) = delete;
  ~Acceleration();
};

}  // namespace tk
