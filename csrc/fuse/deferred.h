#pragma once

// Storages and tensors whose values a Recording still owes. Such a storage is pending until it is
// published or poisoned, whether or not it has been given memory.

#include <ATen/core/Tensor.h>

#include "ops/call.h"

namespace tk {

class Recording;

/// It has no memory yet.
c10::Storage make_pending_storage(const Result& result, c10::Device device,
                                  c10::Allocator& allocator, Recording& recording);

/// An ordinary tensor, except that whoever asks for its data makes the recording compute it first.
at::Tensor make_deferred(const Result& result, c10::Storage pending);

bool is_pending(const c10::Storage& storage);

/// Has a pending storage computed, unless it is `except` that owes it. Call it with no lock held.
void await(const c10::Storage& storage, const Recording* except = nullptr);

/// Lets every thread read a storage whose values are there, or are queued on its device.
void publish(const c10::Storage& pending);

/// Makes every read of a storage raise.
void poison(const c10::Storage& pending, const std::string& cause);

}  // namespace tk
