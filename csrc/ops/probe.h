#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include "ops/call.h"

namespace tk {

/// Keeps autograd, autocast, modes and the fuser away from this thread's calls.
class BareDispatch {
  c10::impl::ForceDispatchKeyGuard guard_{
      c10::default_included_set,
      c10::default_excluded_set | c10::autograd_dispatch_keyset_with_ADInplaceOrView};
};

/// Asks the installed PyTorch what it makes of a call's dtypes and numbers, by running its CPU
/// kernel on one element. Gives the result's dtype, or raises what that does.
ScalarType probe(const Call& call, ArgumentList arguments);

}  // namespace tk
