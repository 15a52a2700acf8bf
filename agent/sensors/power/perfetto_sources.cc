// The energy sources for Android's power rails, and for a battery whose sysfs files are unreadable.
#include "agent/process/error_cause.h"
#include "agent/sensors/power/perfetto_client.h"
#include "agent/sensors/power/perfetto_trace.h"
#include "agent/sensors/power/power_sources.h"

namespace paddock {
namespace {

int64_t GetBootOffsetNs() { return NowNs(CLOCK_BOOTTIME) - NowNs(); }

class PowerRailsSource final : public EnergySource {
 public:
  explicit PowerRailsSource(std::shared_ptr<PerfettoPowerProbe> probe)
      : EnergySource("power-rails"), probe_(std::move(probe)) {}

  absl::Status CheckAvailability(const StopSignal& /*stop*/) override {
    ASSIGN_OR_RETURN(const PerfettoPowerProbe::Support support, probe_->GetSupport());
    return support.has_rails ? absl::OkStatus() : MakeTypedError(ErrorCause::kSensorAbsent, "");
  }

  absl::Status StartRecording(int64_t max_duration_ns) override {
    ASSIGN_OR_RETURN(session_, PerfettoSession::Start(
                                   {.records_rails = true, .max_duration_ns = max_duration_ns}));
    return absl::OkStatus();
  }

  absl::StatusOr<PowerRecording> StopRecording(const StopSignal& /*stop*/) override {
    ASSIGN_OR_RETURN(const perfetto::Trace trace, std::exchange(session_, {})->StopAndReadTrace());
    return ExtractPowerRails(trace, GetBootOffsetNs());
  }

 private:
  const std::shared_ptr<PerfettoPowerProbe> probe_;
  std::unique_ptr<PerfettoSession> session_;
};

class PerfettoBatterySource final : public EnergySource {
 public:
  explicit PerfettoBatterySource(std::shared_ptr<PerfettoPowerProbe> probe)
      : EnergySource(kBatterySourceName), probe_(std::move(probe)) {}

  absl::Status CheckAvailability(const StopSignal& stop) override {
    ASSIGN_OR_RETURN(const PerfettoPowerProbe::Support support, probe_->GetSupport());
    return support.has_battery_current ? CheckRecordingConditions(stop)
                                       : MakeTypedError(ErrorCause::kSensorAbsent, "");
  }

  absl::Status StartRecording(int64_t max_duration_ns) override {
    ASSIGN_OR_RETURN(session_, PerfettoSession::Start(
                                   {.records_battery = true, .max_duration_ns = max_duration_ns}));
    return absl::OkStatus();
  }

  absl::Status CheckRecordingConditions(const StopSignal& stop) override {
    ASSIGN_OR_RETURN(const BatteryServiceState state, QueryDischargingBattery(stop));
    if (!state.is_charger_attached.has_value()) {
      return absl::UnavailableError(
          "cannot determine whether a charger is attached, because `dumpsys battery` reports no "
          "power supply: restart the device");
    }
    service_voltage_ = state.voltage.value_or(0);
    return absl::OkStatus();
  }

  absl::StatusOr<PowerRecording> StopRecording(const StopSignal& stop) override {
    ASSIGN_OR_RETURN(const perfetto::Trace trace, std::exchange(session_, {})->StopAndReadTrace());
    RETURN_IF_ERROR(CheckRecordingConditions(stop));
    return ConvertBatteryReadings(
        ExtractBatteryReadings(trace, GetBootOffsetNs(), service_voltage_));
  }

 private:
  const std::shared_ptr<PerfettoPowerProbe> probe_;
  std::unique_ptr<PerfettoSession> session_;
  double service_voltage_ = 0;
};

}  // namespace

std::unique_ptr<EnergySource> CreatePowerRailsSource(std::shared_ptr<PerfettoPowerProbe> probe) {
  return std::make_unique<PowerRailsSource>(std::move(probe));
}

std::unique_ptr<EnergySource> CreatePerfettoBatterySource(
    std::shared_ptr<PerfettoPowerProbe> probe) {
  return std::make_unique<PerfettoBatterySource>(std::move(probe));
}

}  // namespace paddock
