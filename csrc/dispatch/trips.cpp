#include "dispatch/trips.h"

#include <ATen/record_function.h>
#include <c10/util/env.h>
#include <tkops/devices.h>

#include <mutex>

namespace tk {
namespace {

// An operator keeps its entry through a reset, so that it does not warn again.
struct Ledger {
  std::mutex mutex;
  std::map<std::string, int64_t> counts;
};

Ledger& ledger() {
  static auto* const kLedger = new Ledger;  // static destructors may still make trips
  return *kLedger;
}

thread_local int bans = 0;

void check_allowed(const std::string& name) {
  TORCH_CHECK_NOT_IMPLEMENTED(bans == 0, name, " would need a trip to the CPU");
  const std::string policy = c10::utils::get_env("TK_VULKAN_FALLBACK").value_or("");
  TORCH_CHECK_VALUE(policy.empty() || policy == "warn" || policy == "error",
                    "TK_VULKAN_FALLBACK must be 'warn' or 'error', not '", policy, "'");
  TORCH_CHECK_NOT_IMPLEMENTED(policy != "error", name,
                              " has no Vulkan kernel for these arguments, and "
                              "TK_VULKAN_FALLBACK=error forbids running it on the CPU");
}

// Returns whether it is the operator's first.
bool count(const std::string& name) {
  const std::scoped_lock lock(ledger().mutex);
  const auto [entry, is_first] = ledger().counts.try_emplace(name);
  ++entry->second;
  return is_first;
}

}  // namespace

NoTrips::NoTrips() { ++bans; }

NoTrips::~NoTrips() { --bans; }

void start_trip(const std::string& name, c10::function_ref<void()> copy) {
  check_allowed(name);
  if (count(name)) {
    TORCH_WARN(
        name,
        " has no Vulkan kernel for these arguments, so it runs on the CPU, with a copy each way");
  }
  // The name that PyTorch's own fallback gives this step.
  RECORD_FUNCTION("aten::_to_cpu", c10::ArrayRef<const c10::IValue>());
  copy();
}

std::map<std::string, int64_t> vulkan::fallback_counts() {
  const std::scoped_lock lock(ledger().mutex);
  std::map<std::string, int64_t> counts = ledger().counts;
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

void vulkan::reset_fallback_counts() {
  const std::scoped_lock lock(ledger().mutex);
  for (auto& [name, trips] : ledger().counts) trips = 0;
}

}  // namespace tk
