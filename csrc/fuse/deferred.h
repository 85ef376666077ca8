#pragma once

#include <ATen/core/Tensor.h>

#include "ops/call.h"

namespace tk {

class Recording;

/// A tensor for the call's result whose storage has no memory yet. It is an ordinary tensor in
/// every other way, and whoever asks for its data makes `recording` compute it first.
at::Tensor make_deferred(const Call& call, c10::Storage storage,
                         std::shared_ptr<Recording> recording);

}  // namespace tk
