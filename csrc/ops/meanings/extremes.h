#pragma once

#include "ops/meanings/expression.h"

namespace tk {

struct Extreme {
  Expression value;
  Expression place;  ///< A Long.
};

/// Of each row's greatest or least terms, the one with the lowest place. NaN beats all. `term` is
/// wide(), and `place` is an Int or a Long that is not negative.
Extreme first_extreme(Formula& f, const Expression& term, const Expression& place, bool greatest);

}  // namespace tk
