#pragma once

#include "ops/call.h"

namespace tk {

/// Runs a valid call, whose arguments are on the stack, and leaves its result there.
/// The call's device must be the current one.
void execute(std::shared_ptr<Call> call, c10::Stack& stack, Backend& backend);

/// The dispatch keys of a plain tensor on `device`.
c10::DispatchKeySet keys_for(c10::Device device);

}  // namespace tk
