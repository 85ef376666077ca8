#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tk {

/// A cluster of calls that ran together, a split of the chain, or an operator that stayed outside.
struct LogEntry {
  std::vector<std::string> operators;  ///< The cluster's.
  size_t launches = 0;  ///< The cluster's; none if ATen's CPU kernels ran it in slabs.
  int64_t bytes = 0;    ///< That the cluster loads and stores.
  std::string split;    ///< Why the chain was split.
  std::string outside;  ///< The operator's name.

  bool operator==(const LogEntry&) const = default;
};

using Log = std::vector<LogEntry>;

}  // namespace tk
