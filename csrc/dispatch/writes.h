#pragma once

#include "ops/call.h"

namespace tk {

/// Has all that is owed to, or is yet to be read from, the tensors that an operator writes done.
void trip_written(const c10::FunctionSchema& schema, ArgumentList arguments);

/// From now on every operator of aten's or c10d's that writes does that first, on every thread. A
/// reprise, and a chain in a backward pass, wait for longer than any scope is open.
void watch_writes();

}  // namespace tk
