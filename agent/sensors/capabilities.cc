#include "agent/sensors/capabilities.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "common/base/unique_fd.h"

namespace paddock {
namespace {

struct VitalCapability {
  Vital vital;
  const char* name;
  const char* consequence;  // of its absence
};

constexpr std::array<VitalCapability, 5> kVitalCapabilities = {
    {{kCpuC, "CPU temperature", "cases do not wait for the CPU to cool"},
     {kSkinC, "skin temperature", "its safety limit is not enforced"},
     {kThermalStatus, "thermal status", "its safety limit is not enforced"},
     {kBatteryC, "battery temperature", "--max-battery-temp is not enforced"},
     {kChargePercent, "battery charge", "--min-charge is not enforced"}}};

Capability MakeSensorCapability(const char* name, bool is_available, const std::string& detail) {
  Capability capability;
  capability.set_name(name);
  capability.set_available(is_available);
  capability.set_detail(detail);
  return capability;
}

bool CanOpenCycleCounter(bool user_mode_only) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_HARDWARE;
  attributes.config = PERF_COUNT_HW_CPU_CYCLES;
  attributes.disabled = 1;
  if (user_mode_only) attributes.exclude_kernel = attributes.exclude_hv = 1;
  return static_cast<bool>(UniqueFd(static_cast<int>(syscall(
      SYS_perf_event_open, &attributes, /*pid=*/0, /*cpu=*/-1, /*group_fd=*/-1, /*flags=*/0))));
}

Capability DescribeCycleCounter() {
  constexpr const char* kName = "cycle counter";
  if (CanOpenCycleCounter(/*user_mode_only=*/false)) {
    return MakeSensorCapability(kName, true, "perf_event_open");
  }
  if (CanOpenCycleCounter(/*user_mode_only=*/true)) {
    return MakeSensorCapability(kName, true, "perf_event_open, user mode only");
  }
  return MakeSensorCapability(kName, false,
                              "the kernel has none or denies access: results have no cycle count "
                              "or effective clock");
}

}  // namespace

std::vector<Capability> ListSensorCapabilities(const SensorReader& sensor_reader) {
  const SensorCatalog& catalog = sensor_reader.sensors();
  const auto is_available_for_any_policy = [&](auto sensor_member) {
    return std::any_of(
        catalog.policies.begin(), catalog.policies.end(),
        [&](const ClockPolicy& policy) { return (policy.*sensor_member)->IsAvailable(); });
  };
  const bool has_clock = is_available_for_any_policy(&ClockPolicy::clock);
  const bool has_cap = is_available_for_any_policy(&ClockPolicy::cap);
  const bool has_hardware_limit = is_available_for_any_policy(&ClockPolicy::hardware_limit);
  std::string limit_files = has_cap ? "scaling_max_freq" : "";
  if (has_hardware_limit) limit_files += has_cap ? " and dcvsh_freq_limit" : "dcvsh_freq_limit";

  std::vector<Capability> capabilities = {
      MakeSensorCapability(
          "clocks", has_clock,
          has_clock ? "scaling_cur_freq" : "cpufreq is unreadable: results have no CPU clock"),
      MakeSensorCapability("clock limits", !limit_files.empty(),
                           limit_files.empty()
                               ? "cpufreq is unreadable: throttling may go undetected"
                               : limit_files),
      DescribeCycleCounter()};
  for (const auto& [vital, name, consequence] : kVitalCapabilities) {
    const Sensor* sensor = catalog.vitals[vital];
    if (sensor == nullptr && vital == kThermalStatus) continue;  // Only Android has a status.
    if (sensor == nullptr || !sensor->IsAvailable()) {
      capabilities.push_back(
          MakeSensorCapability(name, false, std::string("no readable source: ") + consequence));
      continue;
    }
    const std::string staleness = sensor_reader.GetStaleness(*sensor);
    capabilities.push_back(MakeSensorCapability(
        name, true, sensor->description().source() + (staleness.empty() ? "" : "; ") + staleness));
  }
  return capabilities;
}

}  // namespace paddock
