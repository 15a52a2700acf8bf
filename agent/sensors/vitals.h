#pragma once

#include <array>
#include <optional>

namespace paddock {

// The thermal and battery readings of a device.
enum Vital { kCpuC, kGpuC, kSkinC, kBatteryC, kChargePercent, kThermalStatus, kVitalCount };

// An unavailable reading is nullopt.
using Vitals = std::array<std::optional<double>, kVitalCount>;

struct VitalInfo {
  const char* name;
  const char* unit;
};

inline constexpr std::array<VitalInfo, kVitalCount> kVitalInfo = {{{"temperature.cpu", "C"},
                                                                   {"temperature.gpu", "C"},
                                                                   {"temperature.skin", "C"},
                                                                   {"temperature.battery", "C"},
                                                                   {"battery.charge", "%"},
                                                                   {"thermal_status", "of 6"}}};

// Unconnected sensors report 0, -40 or -274 C.
inline bool IsPlausibleTemperature(double degrees) { return degrees > 0 && degrees < 150; }

}  // namespace paddock
