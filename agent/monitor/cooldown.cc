#include "agent/monitor/cooldown.h"

#include <fmt/core.h>

#include <utility>

#include "agent/monitor/baseline_cap.h"
#include "agent/monitor/throttle_detector.h"

namespace paddock {
namespace {

constexpr int64_t kCooldownPollIntervalNs = 200 * kNsPerMs;

// Sets the fields of `reading` that describe the clock limits of `cpus`.
void ReadClockLimits(const SensorCatalog& sensors, const CpuSet& cpus,
                     StartPolicy::Reading* reading) {
  reading->is_throttled = false;
  reading->lowered_caps_khz.clear();
  for (const ClockPolicy& policy : sensors.policies) {
    if ((policy.cpus & cpus).empty()) continue;
    const PolicyLimits limits = ReadPolicyLimits(policy);
    ThrottleDetector detector(policy.cpus, ComputeBaselineCapKhz(limits, reading->vitals));
    reading->is_throttled |=
        detector
            .DetectThrottling(
                {.cap_khz = limits.cap_khz, .hardware_limit_khz = limits.hardware_limit_khz}, {})
            .has_value();
    if (IsLimitLowered(limits.cap_khz, limits.max_khz) && !limits.IsLocked()) {
      reading->lowered_caps_khz[policy.cpus.ToVector().front()] = *limits.cap_khz;
    }
  }
}

}  // namespace

absl::StatusOr<Conditions> WaitUntilReady(const Case& spec, const std::string& job,
                                          const CpuSet& cpus, SensorReader* sensor_reader,
                                          StartPolicy::ThermalBaseline* baseline, EventSink* events,
                                          const StopSignal& stop) {
  StartPolicy start_policy(spec, baseline, job);
  const int64_t start_ns = NowNs();
  StartPolicy::Reading reading;
  ReadClockLimits(sensor_reader->sensors(), cpus, &reading);
  // If a cap is lowered, the temperatures determine whether the cause is throttling, so do not use
  // cached temperatures.
  sensor_reader->Poll(reading.lowered_caps_khz.empty() ? 0 : kPollUnconditionally, stop);
  Conditions conditions = sensor_reader->ReadConditions(stop);
  if (conditions.has_charging()) reading.charging = conditions.charging();
  reading.has_clock_limits = HasReadableClockLimits(spec, cpus, sensor_reader->sensors().policies);
  for (std::string reported_reason;;) {
    reading.vitals = sensor_reader->ReadVitals();
    ReadClockLimits(sensor_reader->sensors(), cpus, &reading);
    const StartPolicy::Decision decision = start_policy.EvaluateReading(reading);
    if (decision.may_start) {
      RETURN_IF_ERROR(CheckSafetyLimits(spec, reading.vitals));
      if (!decision.reason.empty()) {
        events->EmitFinding(Finding::STARTED_WARM,
                            fmt::format("after a wait of {:.0f} s, {}",
                                        NsToMs(reading.waited_ns) / 1000, decision.reason),
                            NowNs());
      }
      break;
    }
    if (std::exchange(reported_reason, decision.reason) != decision.reason) {
      Event event;
      event.mutable_waiting()->set_reason(decision.reason);
      events->Emit(std::move(event));
    }
    RETURN_IF_ERROR(stop.Sleep(kCooldownPollIntervalNs));
    // Polling starts subprocesses, so a higher rate would itself heat the device.
    sensor_reader->Poll(kNsPerS, stop);
    reading.waited_ns = NowNs() - start_ns;
  }
  if (reading.waited_ns > 0) conditions = sensor_reader->ReadConditions(stop);
  conditions.set_waited_ms(NsToMs(reading.waited_ns));
  return conditions;
}

}  // namespace paddock
