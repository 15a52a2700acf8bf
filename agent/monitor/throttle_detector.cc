#include "agent/monitor/throttle_detector.h"

#include <fmt/core.h>

#include <algorithm>

namespace paddock {
namespace {

constexpr double kLoweredCapRatio = 0.98;

}  // namespace

bool IsLimitLowered(std::optional<double> limit_khz, std::optional<double> baseline_khz) {
  return limit_khz && baseline_khz && *limit_khz < kLoweredCapRatio * *baseline_khz;
}

std::optional<std::string> ThrottleDetector::DetectThrottling(const Reading& reading,
                                                              const Vitals& vitals) {
  const auto format_evidence = [&](const char* quantity, double khz, double baseline_khz) {
    return fmt::format("the {} of CPU {} dropped to {:.0f} MHz from {:.0f} MHz{}", quantity,
                       cpus_.FormatList(), khz / 1000, baseline_khz / 1000,
                       vitals[kCpuC] ? fmt::format(", at {:.0f} C", *vitals[kCpuC]) : "");
  };
  if (IsLimitLowered(reading.cap_khz, baseline_cap_khz_)) {
    return format_evidence("cap", *reading.cap_khz, *baseline_cap_khz_);
  }
  if (IsLimitLowered(reading.hardware_limit_khz, baseline_cap_khz_)) {
    return format_evidence("hardware limit", *reading.hardware_limit_khz, *baseline_cap_khz_);
  }
  if (!reading.clock_khz) return std::nullopt;
  max_observed_khz_ = std::max(max_observed_khz_, *reading.clock_khz);
  if (*reading.clock_khz >= kLowClockRatio * max_observed_khz_ || !reading.is_loaded ||
      vitals[kCpuC] < kHotCpuC) {
    last_unthrottled_ns_ = reading.at_ns;
  }
  if (reading.at_ns - last_unthrottled_ns_ < kMinLowClockDurationNs) return std::nullopt;
  return format_evidence("clock", *reading.clock_khz, max_observed_khz_);
}

std::optional<std::string> CheckThermalStatus(const Vitals& vitals) {
  if (vitals[kThermalStatus] < 1) return std::nullopt;
  return fmt::format(
      "Android's thermal status was {}{}", *vitals[kThermalStatus],
      vitals[kSkinC] ? fmt::format(", at a skin temperature of {:.1f} C", *vitals[kSkinC]) : "");
}

}  // namespace paddock
