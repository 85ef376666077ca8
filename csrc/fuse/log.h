#pragma once

#include <string>
#include <vector>

namespace tk {

/// A cluster of calls that ran together, or else a split of the chain.
struct LogEntry {
  std::vector<std::string> operators;  ///< The cluster's.
  size_t launches = 0;  ///< The cluster's; none if ATen's CPU kernels ran it in slabs.
  std::string split;    ///< Why the chain was split.

  bool operator==(const LogEntry&) const = default;
};

using Log = std::vector<LogEntry>;

}  // namespace tk
