// Parsers for dumpsys output, for devices where the shell user cannot read sysfs.
#pragma once

#include <optional>
#include <string>

#include "agent/sensors/vitals.h"

namespace paddock {

struct AndroidReport {
  Vitals vitals;
  std::optional<bool> charging;
  std::optional<bool> screen_on;
  std::optional<bool> battery_saver;
};

// Each function parses the output of one dumpsys service and updates `report`.
void ParseThermalService(const std::string& text, AndroidReport* report);
void ParseBatteryService(const std::string& text, AndroidReport* report);
void ParsePowerService(const std::string& text, AndroidReport* report);

}  // namespace paddock
