#pragma once

// A trip is a call on Vulkan tensors that the CPU computes. A transfer that the program asks for,
// such as .cpu(), .item() or a collective, is none.

#include <c10/util/FunctionRef.h>

#include <string>

namespace tk {

/// Starts a trip of the operator `name`: counts it, warns the first time, and shows `copy` to the
/// profiler. Raises instead where trips are forbidden.
void start_trip(const std::string& name, c10::function_ref<void()> copy);

/// While one exists, a trip on this thread raises, uncounted. It is for work that is given up if
/// any part of it needs the CPU.
class NoTrips {
 public:
  NoTrips();
  NoTrips(const NoTrips&) = delete;
  NoTrips& operator=(const NoTrips&) = delete;
  ~NoTrips();
};

}  // namespace tk
