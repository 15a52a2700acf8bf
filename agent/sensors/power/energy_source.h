#pragma once

#include <string>
#include <vector>

#include "agent/sensors/power/power_recording.h"
#include "agent/sensors/sensor_source.h"

namespace paddock {

// A source that records power on request. It accesses the device only in the methods declared
// here, so it does not disturb a latency measurement. Error messages include the remedy.
class EnergySource : public SensorSource {
 public:
  explicit EnergySource(std::string name) : name_(std::move(name)) {}

  void Discover(const Device& /*device*/, const CpuSet& /*measured*/,
                SensorCatalog* catalog) final {
    catalog->energy_sources.push_back(this);
  }

  // Fails with kSensorAbsent if the device has no such sensor, and with another cause if the sensor
  // cannot be used now. Must succeed before StartRecording is called.
  virtual absl::Status CheckAvailability(const StopSignal& stop) = 0;
  // The recording ends after `max_duration_ns`, even if the agent is killed.
  virtual absl::Status StartRecording(int64_t max_duration_ns) = 0;
  // Checks the conditions that the recording cannot monitor. Called after each load, outside the
  // measured windows.
  virtual absl::Status CheckRecordingConditions(const StopSignal& /*stop*/) {
    return absl::OkStatus();
  }
  // Called once after each successful StartRecording, even if `stop` has fired.
  virtual absl::StatusOr<PowerRecording> StopRecording(const StopSignal& stop) = 0;

  // The value of Energy.source.
  const std::string& name() const { return name_; }

 private:
  const std::string name_;
};

// Returns the first available source of `catalog`, or an error that explains why there is none.
absl::StatusOr<EnergySource*> SelectEnergySource(const SensorCatalog& catalog,
                                                 const StopSignal& stop);

// Returns the entry "energy" of Device.capabilities. May run subprocesses.
Capability DescribeEnergyCapability(const SensorCatalog& catalog);

}  // namespace paddock
