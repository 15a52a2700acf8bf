#pragma once

#include <utility>
#include <vector>

#include "agent/sensors/power/power_recording.h"
#include "agent/sensors/sensor_source.h"

namespace paddock {

// Provides the track "power" for a case that sets `energy`, regardless of which EnergySource
// records the power.
class PowerTrack final : public SensorSource {
 public:
  void Discover(const Device& /*device*/, const CpuSet& /*measured*/,
                SensorCatalog* catalog) override {
    catalog->power_track = this;
  }

  std::vector<const Sensor*> StartMonitoring(const Case& spec,
                                             const StopSignal& /*stop*/) override {
    if (!spec.energy()) return {};
    return {&sensor_};
  }

  std::vector<SensorReading> StopMonitoring(const StopSignal& /*stop*/) override {
    return std::exchange(readings_, {});
  }

  // The timestamps of `readings_w` must be later than those of earlier calls.
  void AppendReadings(const std::vector<RawReading>& readings_w) {
    for (const RawReading& reading : readings_w) {
      readings_.push_back({&sensor_, reading.at_ns, reading.value});
    }
  }

 private:
  class PowerSensor final : public Sensor {
   public:
    PowerSensor() : Sensor(Schedule::kPolled) {
      description_.set_name("power");
      description_.set_unit("W");
    }
    std::optional<double> Read() const override { return std::nullopt; }
    bool IsAvailable() const override { return true; }
  };

  PowerSensor sensor_;
  std::vector<SensorReading> readings_;
};

}  // namespace paddock
