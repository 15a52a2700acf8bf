// Clocks, temperatures and the battery, from the sysfs files that the agent's user can read.
#include "agent/sensors/sensor_sources.h"
#include "agent/sensors/sensors.h"

namespace paddock {
namespace {

class SysfsSource final : public SensorSource {
 public:
  explicit SysfsSource(const SystemFiles* system) : system_(*system) {}

  void Discover(const Device& device, const CpuSet& measured, SensorCatalog* catalog) override {
    sensors_ = FindSensors(system_, device, measured);
    if (catalog->policies.empty()) catalog->policies = std::move(sensors_.policies);
    for (int vital = 0; vital < kVitalCount; ++vital) {
      if (catalog->vitals[vital] == nullptr && sensors_.vitals[vital].IsAvailable()) {
        catalog->vitals[vital] = &sensors_.vitals[vital];
      }
    }
  }

  void ReadConditions(const StopSignal& /*stop*/, Conditions* conditions) override {
    if (sensors_.battery_directory && !conditions->has_charging()) {
      const std::string status =
          system_.Read(*sensors_.battery_directory + "/status").value_or("Unknown");
      if (status != "Unknown") conditions->set_charging(status == "Charging" || status == "Full");
    }
    for (const Sensor* sensor : ListDeviceClocks()) {
      if (!sensor->IsAvailable()) conditions->add_unread(sensor->description().name());
    }
  }

  std::vector<const Sensor*> StartMonitoring(const Case& /*spec*/,
                                             const StopSignal& /*stop*/) override {
    return ListDeviceClocks();
  }

 private:
  std::vector<const Sensor*> ListDeviceClocks() const {
    return {&sensors_.gpu_clock, &sensors_.memory_clock};
  }

  const SystemFiles& system_;
  SensorSet sensors_;
};

}  // namespace

std::unique_ptr<SensorSource> CreateSysfsSource(const SystemFiles* system) {
  return std::make_unique<SysfsSource>(system);
}

}  // namespace paddock
