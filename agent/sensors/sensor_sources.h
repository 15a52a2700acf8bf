// The list of sensor sources. To add one, define its factory in a new file and add it here.
#pragma once

#include <memory>
#include <vector>

#include "agent/device/system_files.h"
#include "agent/sensors/power/power_sources.h"
#include "agent/sensors/sensor_source.h"

namespace paddock {

std::unique_ptr<SensorSource> CreateSysfsSource(const SystemFiles* system);
std::unique_ptr<SensorSource> CreateDumpsysSource();

// Returns the device's sources in descending priority. `system` must outlive them.
inline std::vector<std::unique_ptr<SensorSource>> CreateSensorSources(const SystemFiles* system,
                                                                      bool is_android) {
  std::vector<std::unique_ptr<SensorSource>> sources;
  sources.push_back(CreateSysfsSource(system));
  // The dumpsys source provides all remaining vitals, so it must be the last source of vitals.
  if (is_android) sources.push_back(CreateDumpsysSource());
  AppendPowerSources(system, is_android, &sources);
  return sources;
}

}  // namespace paddock
