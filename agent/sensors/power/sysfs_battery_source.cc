// The energy source for a battery whose sysfs files are readable.
#include <fmt/core.h>

#include "agent/process/error_cause.h"
#include "agent/sensors/power/battery_power.h"
#include "agent/sensors/power/power_sampler.h"
#include "agent/sensors/power/power_sources.h"
#include "agent/sensors/sensors.h"

namespace paddock {
namespace {

// Returns the readable `online` files of the external supplies.
std::vector<std::string> ListChargerFiles(const SystemFiles& system) {
  std::vector<std::string> paths;
  for (const std::string& name : system.List("/sys/class/power_supply")) {
    const std::string directory = "/sys/class/power_supply/" + name;
    const std::string type = system.Read(directory + "/type").value_or("");
    const bool is_charger = type == "Mains" || type == "Wireless" || type.starts_with("USB") ||
                            name == "ac" || name == "usb" || name == "wireless";
    if (is_charger && system.Read(directory + "/scope") != "Device" &&
        system.ReadNumber(directory + "/online")) {
      paths.push_back(directory + "/online");
    }
  }
  return paths;
}

class SysfsBatterySource final : public EnergySource {
 public:
  SysfsBatterySource(const SystemFiles* system, bool is_android)
      : EnergySource(kBatterySourceName), system_(*system), is_android_(is_android) {}

  absl::Status CheckAvailability(const StopSignal& stop) override {
    directory_ = FindSensors(system_, Device(), {}).battery_directory.value_or("");
    if (directory_.empty() || !ReadBattery()) return MakeTypedError(ErrorCause::kSensorAbsent, "");
    charger_paths_ = ListChargerFiles(system_);
    RETURN_IF_ERROR(CheckDischarging());
    return CheckRecordingConditions(stop);
  }

  absl::Status StartRecording(int64_t max_duration_ns) override {
    readings_.clear();
    charger_status_ = absl::OkStatus();
    sampler_.emplace(max_duration_ns, [this] {
      charger_status_.Update(CheckDischarging());
      if (const std::optional<BatteryReading> reading = ReadBattery()) {
        readings_.push_back(*reading);
      }
    });
    return absl::OkStatus();
  }

  // A battery can discharge while a weak charger is attached, and the charger's sysfs files may be
  // unreadable.
  absl::Status CheckRecordingConditions(const StopSignal& stop) override {
    return is_android_ ? QueryDischargingBattery(stop).status() : absl::OkStatus();
  }

  absl::StatusOr<PowerRecording> StopRecording(const StopSignal& /*stop*/) override {
    sampler_.reset();
    RETURN_IF_ERROR(charger_status_);
    return ConvertBatteryReadings(std::exchange(readings_, {}));
  }

 private:
  std::optional<BatteryReading> ReadBattery() const {
    const std::optional<int64_t> current = system_.ReadNumber(directory_ + "/current_now");
    const std::optional<int64_t> voltage = system_.ReadNumber(directory_ + "/voltage_now");
    if (!current || !voltage) return std::nullopt;
    return BatteryReading{NowNs(), static_cast<double>(*current), static_cast<double>(*voltage)};
  }

  absl::Status CheckDischarging() const {
    for (const std::string& path : charger_paths_) {
      if (system_.ReadNumber(path) > 0) return MakeChargerAttachedError();
    }
    const std::string status = system_.Read(directory_ + "/status").value_or("");
    if (status == "Charging") return MakeChargerAttachedError();
    // Some drivers report "Full" or "Not charging" without a charger.
    if (status == "Discharging" || !charger_paths_.empty()) return absl::OkStatus();
    if (status == "Full" || status == "Not charging") return MakeChargerAttachedError();
    return absl::FailedPreconditionError(
        fmt::format("cannot determine whether a charger is attached: {}/status is \"{}\"; use "
                    "another device",
                    directory_, status));
  }

  const SystemFiles& system_;
  const bool is_android_;
  std::string directory_;
  std::vector<std::string> charger_paths_;
  // While sampler_ exists, only its thread accesses these two members.
  std::vector<BatteryReading> readings_;
  absl::Status charger_status_;
  std::optional<PowerSampler> sampler_;
};

}  // namespace

std::unique_ptr<EnergySource> CreateSysfsBatterySource(const SystemFiles* system, bool is_android) {
  return std::make_unique<SysfsBatterySource>(system, is_android);
}

}  // namespace paddock
