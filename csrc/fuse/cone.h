#pragma once

#include <c10/util/FunctionRef.h>

#include "fuse/step.h"

namespace tk {

/// Some steps, all that they are made from, and their siblings. Each comes after its sources, and
/// knows its index and how many of the others read it.
class Cone {
 public:
  explicit Cone(std::vector<StepPtr> tips);
  Cone(const Cone&) = delete;
  Cone& operator=(const Cone&) = delete;
  ~Cone();

  [[nodiscard]] Steps steps() const { return steps_; }

 private:
  std::vector<StepPtr> steps_;
};

/// Hands on a large cone in parts that share no work, each with indices of its own. An optimizer's
/// step then has a part for each parameter, and those of one shape share a plan.
void for_each_part(Steps cone, c10::function_ref<void(Steps)> visit);

}  // namespace tk
