#pragma once

// A convolution ties three tensors together, and each follows from the other two by one sum:
//
//   response[n, g, o, p...] = Σ kernel[g, o, i, k...] * image[n, g, i, p * stride + k * dilation -
//   padding...]
//
// The image is the input, and the response the output. In a transposed one they change places.

#include "ops/meanings/expression.h"

namespace tk {

struct Convolution {
  View image;
  View kernel;
  View response;
  int64_t groups = 1;
  DimVector stride;
  DimVector padding;
  DimVector dilation;

  /// Each writes one of the three. `bias` has an element for each of its channels.
  void write_response(Formula& f, const std::optional<View>& bias) const;
  void write_image(Formula& f, const std::optional<View>& bias) const;
  void write_kernel(Formula& f) const;
};

}  // namespace tk
