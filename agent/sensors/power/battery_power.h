// Computes the power of a discharging battery, for every source that reads the battery's current.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/process/stop_signal.h"
#include "agent/sensors/power/power_recording.h"

namespace paddock {

inline constexpr const char* kBatterySourceName = "battery";

// The driver's values, whose units and sign vary by vendor.
struct BatteryReading {
  int64_t at_ns = 0;
  double current = 0;
  double voltage = 0;
};

// Detects the units and the sign of `readings`, and converts them to one channel. Fails if a unit
// is ambiguous or the battery was charged.
absl::StatusOr<PowerRecording> ConvertBatteryReadings(const std::vector<BatteryReading>& readings);

absl::Status MakeChargerAttachedError();

// The output of `dumpsys battery`.
struct BatteryServiceState {
  std::optional<bool> is_charger_attached;  // even if the battery is not charging
  // Set by `dumpsys battery unplug` or `dumpsys battery set`.
  bool is_overridden = false;
  std::optional<double> voltage;
};

BatteryServiceState ParseBatteryServiceState(const std::string& text);

// Runs `dumpsys battery`. Fails if the output reports a charger or an overridden battery state.
absl::StatusOr<BatteryServiceState> QueryDischargingBattery(const StopSignal& stop);

}  // namespace paddock
