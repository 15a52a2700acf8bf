#include "agent/sensors/power/battery_power.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "agent/process/child.h"
#include "common/stats/statistics.h"

namespace paddock {
namespace {

// The plausible voltage range: from one empty cell to four full cells in series.
constexpr double kMinBatteryVolts = 2.5;
constexpr double kMaxBatteryVolts = 20;

// The power range within which a unit of current is plausible. No reading is plausible in both
// microamperes and milliamperes. Only phones report milliamperes, so the range for milliamperes is
// narrower.
struct CurrentUnit {
  double amperes;
  double max_idle_watts;
  double max_load_watts;
};
constexpr CurrentUnit kMicroamperes{1e-6, 150, 150};
constexpr CurrentUnit kMilliamperes{1e-3, 4, 20};
constexpr double kMinLoadWatts = 0.05;

// Noise can reverse the sign of a reading that is this small, relative to the load's current.
constexpr double kMaxReverseCurrentFraction = 0.1;

std::optional<double> ConvertToVolts(double voltage) {
  for (const double volts : {voltage * 1e-6, voltage * 1e-3}) {
    if (volts >= kMinBatteryVolts && volts <= kMaxBatteryVolts) return volts;
  }
  return std::nullopt;
}

// Returns the factor that converts a reading to amperes of discharge.
absl::StatusOr<double> DetectCurrentScale(std::vector<double> currents, double volts) {
  const double sign = ComputeMedian(currents) < 0 ? -1 : 1;
  for (double& current : currents) current *= sign;
  std::sort(currents.begin(), currents.end());
  const double idle_current = ComputeQuantile(currents, 0.1);
  const double load_current = ComputeQuantile(currents, 0.9);
  if (currents.front() < -kMaxReverseCurrentFraction * load_current) {
    return MakeChargerAttachedError();
  }
  for (const CurrentUnit& unit : {kMicroamperes, kMilliamperes}) {
    const double load_watts = load_current * unit.amperes * volts;
    if (load_watts >= kMinLoadWatts && load_watts <= unit.max_load_watts &&
        idle_current * unit.amperes * volts <= unit.max_idle_watts) {
      return sign * unit.amperes;
    }
  }
  return absl::OutOfRangeError(
      fmt::format("the unit of the battery current is unknown: readings from {:.0f} to {:.0f} are "
                  "plausible neither in mA nor in uA; turn the screen off, or use another device",
                  sign * idle_current, sign * load_current));
}

}  // namespace

absl::StatusOr<PowerRecording> ConvertBatteryReadings(const std::vector<BatteryReading>& readings) {
  if (readings.empty()) {
    return absl::UnavailableError("the battery reported no current: use another device");
  }
  std::vector<RawReading> current_readings;
  std::vector<double> currents;
  std::vector<double> volts;
  for (const BatteryReading& reading : readings) {
    const std::optional<double> reading_volts = ConvertToVolts(reading.voltage);
    if (!reading_volts) {
      return absl::OutOfRangeError(
          fmt::format("the unit of the battery voltage is unknown: the reading {:.0f} is from {:g} "
                      "to {:g} V neither in mV nor in uV; use another device",
                      reading.voltage, kMinBatteryVolts, kMaxBatteryVolts));
    }
    current_readings.push_back({reading.at_ns, reading.current});
    currents.push_back(reading.current);
    volts.push_back(*reading_volts);
  }
  ASSIGN_OR_RETURN(const double amperes_per_unit,
                   DetectCurrentScale(std::move(currents), ComputeMean(volts)));
  // Multiply by the voltage afterwards, so that the channel's update period is derived from the
  // current readings alone.
  PowerChannel channel =
      ConvertPowerReadings(kBatterySourceName, current_readings, amperes_per_unit);
  for (size_t index = 0; index < channel.samples.size(); ++index) {
    channel.samples[index].watts *= volts[index + 1];
  }
  PowerRecording recording;
  recording.channels.push_back(std::move(channel));
  return recording;
}

absl::Status MakeChargerAttachedError() {
  return absl::FailedPreconditionError(
      "a charger is attached, so the battery current is the net charging current and not the "
      "device's consumption: unplug the device and connect it with wireless debugging, or use a "
      "device with power rails, such as a Pixel 6 or later");
}

BatteryServiceState ParseBatteryServiceState(const std::string& text) {
  static const RE2 kVoltagePattern(R"((?m)^\s*voltage: ?(\d+))");
  BatteryServiceState state{.is_overridden = text.contains("UPDATES STOPPED")};
  if (text.contains(" powered: ")) state.is_charger_attached = text.contains(" powered: true");
  if (double voltage = 0; RE2::PartialMatch(text, kVoltagePattern, &voltage)) {
    state.voltage = voltage;
  }
  return state;
}

absl::StatusOr<BatteryServiceState> QueryDischargingBattery(const StopSignal& stop) {
  const BatteryServiceState state =
      ParseBatteryServiceState(RunTool({"dumpsys", "battery"}, 3 * kNsPerS, &stop).value_or(""));
  if (state.is_overridden) {
    return absl::FailedPreconditionError(
        "the battery service's state is overridden, which hides a charger but does not disconnect "
        "it: run `adb shell dumpsys battery reset`, and unplug the device");
  }
  if (state.is_charger_attached == true) return MakeChargerAttachedError();
  return state;
}

}  // namespace paddock
