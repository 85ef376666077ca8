#pragma once

#include "ops/table.h"

namespace tk::cpu {

/// The reference: ATen's own kernel, made safe against the overlaps that it misses.
void run(const Overload& overload, c10::Stack& stack);

}  // namespace tk::cpu
