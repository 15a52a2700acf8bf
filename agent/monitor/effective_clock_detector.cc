#include "agent/monitor/effective_clock_detector.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/monitor/baseline_cap.h"
#include "agent/monitor/throttle_detector.h"

namespace paddock {
namespace {

// Below this utilization, the governor may lower the clock without throttling.
constexpr double kMinBusyCoreUtilization = 0.9;

}  // namespace

std::optional<std::string> EffectiveClockDetector::DetectThrottling(const Block& block,
                                                                    const Vitals& vitals) {
  if (block.cycles <= 0 || block.cpu_time_ns <= 0) return std::nullopt;
  const auto cpu_time_ns = static_cast<double>(block.cpu_time_ns);
  const double khz = 1e6 * block.cycles / cpu_time_ns;
  const bool is_busy = cpu_time_ns >= kMinBusyCoreUtilization * static_cast<double>(cpu_count_) *
                                          static_cast<double>(block.duration_ns);
  if (is_busy) max_observed_khz_ = std::max(max_observed_khz_, khz);
  // Time in the kernel lowers a clock that is derived from user-mode cycles. Such a clock is
  // therefore compared only with the workload's earlier blocks, not with `requested_khz`.
  const double expected_khz =
      std::max(max_observed_khz_, block.is_user_mode_only ? 0 : block.requested_khz.value_or(0));
  const bool is_hot = vitals[kCpuC] >= kHotCpuC || IsEnclosureWarm(vitals);
  if (!is_busy || !is_hot || khz >= kLowClockRatio * expected_khz) {
    low_clock_duration_ns_ = 0;
    return std::nullopt;
  }
  low_clock_duration_ns_ += block.duration_ns;
  if (low_clock_duration_ns_ < kMinLowClockDurationNs) return std::nullopt;
  return fmt::format(
      "the effective clock of the measured CPUs dropped to {:.0f} MHz from {:.0f} MHz", khz / 1000,
      expected_khz / 1000);
}

}  // namespace paddock
