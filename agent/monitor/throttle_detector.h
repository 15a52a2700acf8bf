#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/sensors/vitals.h"
#include "common/base/clock.h"
#include "common/case/cpu_set.h"

namespace paddock {

// Some chips throttle in hardware without changing the cap. Such throttling is detected when the
// clock of a busy, hot core stays below kLowClockRatio of its maximum for kMinLowClockDurationNs.
inline constexpr double kLowClockRatio = 0.85;
inline constexpr int64_t kMinLowClockDurationNs = 300 * kNsPerMs;
inline constexpr double kHotCpuC = 70;

// Whether both values are present and `limit_khz` is more than 2% below `baseline_khz`.
bool IsLimitLowered(std::optional<double> limit_khz, std::optional<double> baseline_khz);

// Distinguishes throttling of one clock policy from normal governor ramp-up or idling.
class ThrottleDetector {
 public:
  struct Reading {
    int64_t at_ns = 0;
    std::optional<double> clock_khz;
    std::optional<double> cap_khz;
    bool is_loaded = false;  // the workload keeps this policy's cores busy
    std::optional<double> hardware_limit_khz = {};
  };

  ThrottleDetector(const CpuSet& cpus, std::optional<double> baseline_cap_khz)
      : cpus_(cpus), baseline_cap_khz_(baseline_cap_khz) {}

  // Returns the evidence if the policy is throttled. Call with each reading, in time order.
  std::optional<std::string> DetectThrottling(const Reading& reading, const Vitals& vitals);

 private:
  CpuSet cpus_;
  std::optional<double> baseline_cap_khz_;
  double max_observed_khz_ = 0;
  int64_t last_unthrottled_ns_ = 0;
};

// Describes Android's thermal status if it is raised. The status usually reflects only the skin
// temperature.
std::optional<std::string> CheckThermalStatus(const Vitals& vitals);

}  // namespace paddock
