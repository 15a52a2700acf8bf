#pragma once

#include <string>

#include "common/base/status.h"

namespace paddock {

// Parses "30s", "500ms", "10m", "1h", "1m30s" or bare seconds. The result is finite, but may be
// negative.
absl::StatusOr<double> ParseSeconds(const std::string& text);

}  // namespace paddock
