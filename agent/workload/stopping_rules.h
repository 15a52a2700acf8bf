// Rules that end the warm-up and the sequence of launches. docs/method.md explains them.
#pragma once

#include <cstdint>
#include <span>

#include "common/base/clock.h"
#include "proto/case.pb.h"

namespace paddock {

inline constexpr int64_t kWarmupBlockNs = 20 * kNsPerMs;
// A launch measures for kLaunchMeasureNs, and for at least kMinIterationsPerLaunch iterations
// (kMinFramesPerLaunch in a fixed-rate run).
inline constexpr int64_t kLaunchMeasureNs = 100 * kNsPerMs;
inline constexpr uint32_t kMinIterationsPerLaunch = 3;
inline constexpr uint32_t kMinFramesPerLaunch = 20;

// Returns whether the warm-up can end, given the medians of its blocks so far.
bool IsWarmupComplete(std::span<const double> block_medians, int64_t elapsed_ns);

struct LaunchGoal {
  double precision = 0.01;  // the confidence interval's margin, relative to the median
  int64_t budget_ns = 1500 * kNsPerMs;
};

LaunchGoal GetLaunchGoal(const Case& spec);

// Returns whether the case can end, given the medians of its launches so far. `remaining_ns` is the
// time until the case's deadline.
bool HasEnoughLaunches(std::span<const double> launch_medians, const LaunchGoal& goal,
                       int64_t elapsed_ns, int64_t remaining_ns);

}  // namespace paddock
