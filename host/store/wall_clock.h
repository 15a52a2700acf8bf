// The timestamps of stored records.
#pragma once

#include <absl/time/time.h>

#include <string>

#include "common/base/clock.h"

namespace paddock {

// Returns this host's Unix time in milliseconds.
inline int64_t GetWallClockMs() { return NowNs(CLOCK_REALTIME) / kNsPerMs; }

// Formats Unix time in milliseconds as RFC 3339.
inline std::string FormatWallClock(int64_t ms) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(ms), absl::UTCTimeZone());
}

}  // namespace paddock
