#include "agent/monitor/baseline_cap.h"

#include <algorithm>

#include "agent/monitor/affinity_monitor.h"

namespace paddock {
namespace {

constexpr double kWarmCpuC = 60;
// A Pixel 8 lowers its caps from 37 C, with a hysteresis of 1.9 C.
constexpr double kWarmSkinC = 35;
// The battery's temperature lags the chip's. If the battery has the only sensor, a lower threshold
// is therefore needed to exclude throttling.
constexpr double kWarmBatteryAsOnlySensorC = 30;

}  // namespace

PolicyLimits ReadPolicyLimits(const ClockPolicy& policy) {
  return {policy.min_khz, policy.max_khz, policy.floor->Read(), policy.cap->Read(),
          policy.hardware_limit->Read()};
}

bool IsEnclosureWarm(const Vitals& vitals) {
  if (vitals[kThermalStatus] >= 1) return true;
  if (vitals[kSkinC]) return *vitals[kSkinC] >= kWarmSkinC;
  return vitals[kBatteryC] >= (vitals[kCpuC] ? kWarmSkinC : kWarmBatteryAsOnlySensorC);
}

std::optional<double> ComputeBaselineCapKhz(const PolicyLimits& limits, const Vitals& vitals) {
  if (!limits.cap_khz) return limits.max_khz;
  // A boost can raise the floor to a thermal cap, which looks like a locked clock. On a hot device,
  // IsLocked is therefore ignored.
  const bool is_hot = vitals[kCpuC] > kWarmCpuC || vitals[kThermalStatus] >= 1;
  const bool may_be_thermal = is_hot || (IsEnclosureWarm(vitals) && !limits.IsLocked());
  return may_be_thermal ? std::max(limits.max_khz, limits.cap_khz) : limits.cap_khz;
}

bool HasReadableClockLimits(const Case& spec, const CpuSet& cpus,
                            const std::vector<ClockPolicy>& policies) {
  if (UsesDriver(spec) || UsesDriver(spec.base())) return false;
  CpuSet covered_cpus;
  for (const ClockPolicy& policy : policies) {
    if (policy.cap->IsAvailable() || policy.hardware_limit->IsAvailable()) {
      covered_cpus = covered_cpus | policy.cpus;
    }
  }
  return (cpus - covered_cpus).empty();
}

}  // namespace paddock
