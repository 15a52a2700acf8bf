#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/sensors/vitals.h"

namespace paddock {

// Detects throttling that no cpufreq file shows, from the cycles that one workload executed.
class EffectiveClockDetector {
 public:
  struct Block {
    double cycles = 0;
    int64_t cpu_time_ns = 0;  // summed over the threads
    int64_t duration_ns = 0;
    bool is_user_mode_only = false;
    std::optional<double> requested_khz;  // the governor's lowest request during the block
  };

  explicit EffectiveClockDetector(size_t cpu_count) : cpu_count_(cpu_count) {}

  // Returns the evidence if the cores are throttled. Call with each unpaced block, in time order.
  std::optional<std::string> DetectThrottling(const Block& block, const Vitals& vitals);

 private:
  size_t cpu_count_;
  double max_observed_khz_ = 0;
  int64_t low_clock_duration_ns_ = 0;
};

}  // namespace paddock
