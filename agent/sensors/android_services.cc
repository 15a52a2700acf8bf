#include "agent/sensors/android_services.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <utility>

namespace paddock {
namespace {

// Returns the value of the first line of the form "  label: value".
std::optional<double> ParseLabeledNumber(const std::string& text, const std::string& label) {
  re2::StringPiece remaining = text;
  static const RE2 kLabeledNumberPattern(R"((?m)^[ \t]*([\w ]+): (-?\d+)\s*?$)");
  re2::StringPiece name;
  for (double number = 0; RE2::FindAndConsume(&remaining, kLabeledNumberPattern, &name, &number);) {
    if (name == label) return number;
  }
  return std::nullopt;
}

std::optional<Vital> ClassifyHalTemperature(size_t type, const std::string& name) {
  constexpr std::array<std::pair<Vital, const char*>, 4> kVitalByType = {
      {{kCpuC, "TYPE_CPU"},
       {kGpuC, "TYPE_GPU"},
       {kBatteryC, "TYPE_BATTERY"},
       {kSkinC, "TYPE_SKIN"}}};
  // Samsung's Sdhms provider prints a type number that is too high by 1, and prints the correct
  // type as the sensor's name.
  if (name.starts_with("TYPE_")) {
    for (const auto& [vital, type_name] : kVitalByType) {
      if (name == type_name) return vital;
    }
    return std::nullopt;
  }
  return type < kVitalByType.size() ? std::optional(kVitalByType[type].first) : std::nullopt;
}

}  // namespace

void ParseThermalService(const std::string& text, AndroidReport* report) {
  // Without a thermal HAL, the service prints a constant status of 0.
  if (text.contains("HAL Ready: false")) return;
  report->vitals[kThermalStatus] = ParseLabeledNumber(text, "Thermal Status");
  // Skip the cached temperatures that precede this section. They can be wrong by 30 C.
  const size_t current = text.find("Current temperatures from HAL");
  if (current == std::string::npos) return;
  re2::StringPiece remaining(text.data() + current, text.size() - current);
  static const RE2 kTemperaturePattern(
      R"(Temperature\{mValue=([\d.]+), mType=(\d{1,3}), mName=([^,}]*))");
  double degrees = 0;
  std::string name;
  for (size_t type = 0;
       RE2::FindAndConsume(&remaining, kTemperaturePattern, &degrees, &type, &name);) {
    const std::optional<Vital> vital = ClassifyHalTemperature(type, name);
    if (!vital || !IsPlausibleTemperature(degrees)) continue;
    report->vitals[*vital] = std::max(report->vitals[*vital].value_or(0), degrees);
  }
}

void ParseBatteryService(const std::string& text, AndroidReport* report) {
  if (text.contains(" powered: ")) {
    // Status 3 is discharging and 4 is not charging; both occur on a low-current USB port.
    const std::optional<double> status = ParseLabeledNumber(text, "status");
    report->charging = text.contains(" powered: true") && status != 3 && status != 4;
  }
  // A board without a battery reports placeholder values.
  if (text.contains("present: false")) return;
  const std::optional<double> level = ParseLabeledNumber(text, "level");
  const double scale = ParseLabeledNumber(text, "scale").value_or(100);
  if (level >= 0 && scale > 0) report->vitals[kChargePercent] = 100 * *level / scale;
  const double degrees = ParseLabeledNumber(text, "temperature").value_or(0) / 10;
  // This reading can be a minute old, so it must not hide a higher reading from the thermal HAL.
  if (IsPlausibleTemperature(degrees)) {
    report->vitals[kBatteryC] = std::max(report->vitals[kBatteryC].value_or(0), degrees);
  }
}

void ParsePowerService(const std::string& text, AndroidReport* report) {
  static const RE2 kWakefulnessPattern(R"((?:mWakefulness|getWakefulnessLocked\(\))=([A-Za-z]+))");
  static const RE2 kBatterySaverPattern(
      R"((?:Battery Saver is currently: |mLowPowerModeEnabled=)(\w+))");
  std::string value;
  if (RE2::PartialMatch(text, kWakefulnessPattern, &value)) {
    report->screen_on = value == "Awake" || value == "Dreaming";
  }
  if (RE2::PartialMatch(text, kBatterySaverPattern, &value)) {
    report->battery_saver = value == "ON" || value == "true";
  }
}

}  // namespace paddock
