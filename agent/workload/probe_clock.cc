#include "agent/workload/probe_clock.h"

namespace paddock {
namespace {

// The maximum may be a boost frequency that is not always reached.
constexpr double kMinProbeClockRatio = 0.8;
// The scheduler's limit is at least this fraction of the maximum clock. A partly halted core runs
// below this fraction.
constexpr double kMinSchedulerLimitRatio = 0.55;
constexpr double kMinRequestedClockRatio = 0.95;

}  // namespace

bool HasLowProbeClock(const CoreProbe& core, const SystemFiles& system) {
  const double min_ghz = kMinProbeClockRatio * core.max_ghz();
  if (core.measured_ghz() >= min_ghz) return false;
  const auto cap_khz = system.ReadNumber(GetCpuPath(core.cpu(), "cpufreq/scaling_max_freq"));
  const bool is_scheduler_limit =
      system.Read(GetCpuPath(core.cpu(), "cpufreq/scaling_governor")) == "walt" &&
      static_cast<double>(cap_khz.value_or(0)) / 1e6 >= min_ghz &&
      core.current_ghz() >= kMinSchedulerLimitRatio * core.max_ghz() &&
      core.measured_ghz() >= kMinRequestedClockRatio * core.current_ghz();
  return !is_scheduler_limit;
}

}  // namespace paddock
