#pragma once

#include "ops/call.h"

namespace tk {

/// Why a call cannot wait, whatever the chain holds. Empty if it can. With no back end, it is for
/// ATen's CPU kernels to run it.
std::string_view hindrance(Call& call, ArgumentList arguments, const Backend* backend);

}  // namespace tk
