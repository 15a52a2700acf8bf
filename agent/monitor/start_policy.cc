#include "agent/monitor/start_policy.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/process/error_cause.h"
#include "common/base/clock.h"
#include "common/case/validation.h"

namespace paddock {
namespace {

constexpr double kDefaultCooldownTargetC = 50;
constexpr double kDefaultCoolTimeoutS = 180;
constexpr double kDefaultMaxBatteryC = 45;
constexpr double kDefaultMinChargePercent = 10;
constexpr double kCriticalThermalStatus = 4;
constexpr double kSevereThermalStatus = 3;
// This limit protects a device that has no thermal status.
constexpr double kCriticalSkinC = 55;

// A workload starts only if the readings are at least these margins from the safety limits.
constexpr double kBatteryTemperatureMarginC = 5;
constexpr double kChargeMarginPercent = 10;

// The CPU temperature has plateaued if it has not fallen by 1 C in this time.
constexpr int64_t kPlateauDurationNs = 15 * kNsPerS;
constexpr double kMaxIdleCpuC = 70;
constexpr double kIdleToleranceC = 3;
// A Pixel 8 that has cooled raises its caps by one step every 7 s.
constexpr int64_t kCapReleaseTimeoutNs = 8 * kNsPerS;
constexpr size_t kMaxChargedJobCount = 256;

double GetMaxBatteryC(const Case& spec) {
  return spec.has_max_battery_c() ? spec.max_battery_c() : kDefaultMaxBatteryC;
}

double GetMinChargePercent(const Case& spec) {
  return spec.has_min_charge_percent() ? spec.min_charge_percent() : kDefaultMinChargePercent;
}

}  // namespace

absl::Status CheckSafetyLimits(const Case& spec, const Vitals& vitals) {
  std::string violation;
  if (vitals[kBatteryC] >= GetMaxBatteryC(spec)) {
    violation = fmt::format(
        "the battery temperature is {:.1f} C, at or above the --max-battery-temp limit of {:g} C; "
        "wait for the device to cool",
        *vitals[kBatteryC], GetMaxBatteryC(spec));
  } else if (vitals[kThermalStatus] >= kCriticalThermalStatus) {
    violation = fmt::format(
        "the thermal status is {}, at or above the limit of {:g} (critical); wait for the device "
        "to cool",
        *vitals[kThermalStatus], kCriticalThermalStatus);
  } else if (vitals[kSkinC] >= kCriticalSkinC) {
    violation = fmt::format(
        "skin temperature {:.0f} C is at or above the limit of {:g} C; wait for the device to cool",
        *vitals[kSkinC], kCriticalSkinC);
  } else if (vitals[kChargePercent] && *vitals[kChargePercent] < GetMinChargePercent(spec)) {
    violation = fmt::format(
        "the battery charge is {:.0f}%, below the --min-charge limit of {:g}%; charge the device",
        *vitals[kChargePercent], GetMinChargePercent(spec));
  }
  if (violation.empty()) return absl::OkStatus();
  return MakeTypedError(ErrorCause::kSafetyLimit, "stopped to protect the device: " + violation);
}

StartPolicy::StartPolicy(const Case& spec, ThermalBaseline* baseline, std::string job)
    : spec_(spec),
      baseline_(baseline),
      job_(std::move(job)),
      may_wait_for_charge_(
          std::count(baseline->charged_jobs.begin(), baseline->charged_jobs.end(), job_) == 0) {
  // The cooldown counts against the case's timeout, so limit it to (timeout - sustain_s) / 2.
  const double max_timeout_s = (GetCaseTimeoutS(spec) - spec.sustain_s()) / 2;
  timeout_ns_ = SecondsToNs(std::min(
      max_timeout_s, spec.has_cool_timeout_s() ? spec.cool_timeout_s() : kDefaultCoolTimeoutS));
}

StartPolicy::Decision StartPolicy::EvaluateReading(const Reading& reading) {
  const bool timed_out = reading.waited_ns >= timeout_ns_;
  if (std::optional<Overheating> overheating = CheckOverheating(reading)) {
    last_caps_khz_.clear();
    const bool has_plateaued = overheating->source == HeatSource::kCpu &&
                               reading.waited_ns - min_cpu_at_ns_ >= kPlateauDurationNs &&
                               reading.vitals[kCpuC] <= min_cpu_c_ + kIdleToleranceC &&
                               !spec_.has_cool_to_c();
    if (has_plateaued && min_cpu_c_ < kMaxIdleCpuC) {
      baseline_->idle_cpu_c = min_cpu_c_;
      return {.may_start = true};
    }
    return {timed_out || has_plateaued, std::move(overheating->message)};
  }
  if (timed_out) return {.may_start = true};
  if (IsWaitingForCharge(reading)) {
    return {.reason =
                fmt::format("the battery charge is {:.0f}%", *reading.vitals[kChargePercent])};
  }
  if (IsWaitingForCapRelease(reading)) return {.reason = "a core's clock is capped"};
  return {.may_start = true};
}

bool StartPolicy::IsWaitingForCharge(const Reading& reading) {
  const std::optional<double>& charge = reading.vitals[kChargePercent];
  if (!may_wait_for_charge_ || !charge || reading.charging == false ||
      *charge >= GetMinChargePercent(spec_) + kChargeMarginPercent) {
    return false;
  }
  std::deque<std::string>& jobs = baseline_->charged_jobs;
  if (!job_.empty() && (jobs.empty() || jobs.back() != job_)) jobs.push_back(job_);
  if (jobs.size() > kMaxChargedJobCount) jobs.pop_front();
  return true;
}

bool StartPolicy::IsWaitingForCapRelease(const Reading& reading) {
  // Only a phone's thermal service raises lowered caps gradually.
  if (!reading.vitals[kSkinC] && !reading.vitals[kBatteryC]) return false;
  CapsKhz& permanent_caps_khz = baseline_->permanent_caps_khz;
  const CapsKhz& caps_khz = reading.lowered_caps_khz;
  if (std::includes(permanent_caps_khz.begin(), permanent_caps_khz.end(), caps_khz.begin(),
                    caps_khz.end())) {
    return false;
  }
  if (std::exchange(last_caps_khz_, caps_khz) != caps_khz) caps_changed_ns_ = reading.waited_ns;
  if (reading.waited_ns - caps_changed_ns_ < kCapReleaseTimeoutNs) return true;
  for (const auto& [cpu, khz] : caps_khz) permanent_caps_khz[cpu] = khz;
  return false;
}

std::optional<StartPolicy::Overheating> StartPolicy::CheckOverheating(const Reading& reading) {
  const Vitals& vitals = reading.vitals;
  if (vitals[kCpuC] && *vitals[kCpuC] <= min_cpu_c_ - 1) {
    min_cpu_c_ = *vitals[kCpuC];
    min_cpu_at_ns_ = reading.waited_ns;
  }
  if (vitals[kThermalStatus] >= (reading.has_clock_limits ? kSevereThermalStatus : 1)) {
    return Overheating{HeatSource::kThermalStatus,
                       fmt::format("Android's thermal status is {}", *vitals[kThermalStatus])};
  }
  if (vitals[kBatteryC] > GetMaxBatteryC(spec_) - kBatteryTemperatureMarginC) {
    return Overheating{HeatSource::kBattery,
                       fmt::format("the battery temperature is {:.0f} C", *vitals[kBatteryC])};
  }
  if (reading.is_throttled)
    return Overheating{HeatSource::kClockLimit, "a core's clock is throttled"};
  const double target_c = spec_.has_cool_to_c() ? spec_.cool_to_c()
                                                : std::max(kDefaultCooldownTargetC,
                                                           baseline_->idle_cpu_c + kIdleToleranceC);
  if (vitals[kCpuC] > target_c) {
    return Overheating{HeatSource::kCpu,
                       fmt::format("the CPU temperature is {:.0f} C, above the target of {:.0f} C",
                                   *vitals[kCpuC], target_c)};
  }
  return std::nullopt;
}

}  // namespace paddock
