// Decides whether a low clock limit has a thermal cause. The functions depend only on the current
// readings, so the verdict does not depend on what the agent observed earlier. docs/method.md has
// the rules.
#pragma once

#include <optional>
#include <vector>

#include "agent/sensors/sensor.h"
#include "agent/sensors/vitals.h"
#include "common/case/cpu_set.h"
#include "proto/case.pb.h"

namespace paddock {

// One reading of a policy's limits. An unreadable value is absent.
struct PolicyLimits {
  std::optional<double> min_khz;
  std::optional<double> max_khz;
  std::optional<double> floor_khz;
  std::optional<double> cap_khz;
  std::optional<double> hardware_limit_khz;

  // Whether a program, such as androidx's lockClocks script, has fixed the clock.
  bool IsLocked() const { return cap_khz && floor_khz == cap_khz && cap_khz > min_khz; }
};

PolicyLimits ReadPolicyLimits(const ClockPolicy& policy);

// Whether the enclosure is warm enough for a vendor's thermal service to lower the caps.
bool IsEnclosureWarm(const Vitals& vitals);

// Returns the limit below which the policy counts as throttled. On a warm device, the limit is the
// maximum clock. On a cool device, it is the current cap, since many phones are permanently capped.
std::optional<double> ComputeBaselineCapKhz(const PolicyLimits& limits, const Vitals& vitals);

// Whether the limits in `policies` would reveal throttling of the hardware that runs `spec` on
// `cpus`. If they would not, Android's thermal status is the only evidence of throttling.
bool HasReadableClockLimits(const Case& spec, const CpuSet& cpus,
                            const std::vector<ClockPolicy>& policies);

}  // namespace paddock
