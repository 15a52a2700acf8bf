#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace paddock {

inline constexpr int64_t kNsPerMs = 1'000'000;
inline constexpr int64_t kNsPerS = 1'000'000'000;

inline int64_t NowNs(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kNsPerS + now.tv_nsec;
}

template <typename Number>
double NsToMs(Number ns) {
  return static_cast<double>(ns) / kNsPerMs;
}

// Returns the interval of a periodic task: `age_ns` / 4, clamped to [`min_ms`, `max_ms`]. Each
// wake-up runs with cold caches, so long measurements wake up less often.
inline int64_t ComputeBackoffNs(int64_t age_ns, int64_t min_ms, int64_t max_ms) {
  return std::clamp(age_ns / 4, min_ms * kNsPerMs, max_ms * kNsPerMs);
}

inline timespec ToTimespec(int64_t ns) {
  return {static_cast<time_t>(ns / kNsPerS), static_cast<int32_t>(ns % kNsPerS)};
}

inline int64_t SecondsToNs(double seconds) { return static_cast<int64_t>(seconds * kNsPerS); }

}  // namespace paddock
