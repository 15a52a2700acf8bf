#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/device/system_files.h"
#include "agent/sensors/sensor_source.h"

namespace paddock {

// Combines the sensor sources, and caches their catalog across plans. The plan thread may call
// every method. The monitor thread may call only system(), sensors() and PollInBackground().
class SensorReader {
 public:
  // `sources` are in descending priority.
  SensorReader(const SystemFiles* system, std::vector<std::unique_ptr<SensorSource>> sources)
      : system_(*system), sources_(std::move(sources)) {}

  // Call before each plan. Periodically rediscovers the sensors, which change with CPU hotplug.
  void RefreshSensors(const Device& device, const CpuSet& measured);
  const SensorCatalog& sensors() const { return catalog_; }
  const SystemFiles& system() const { return system_; }

  // Each of these methods calls the SensorSource method of the same name on every source, and
  // concatenates the results. Do not call them while a workload is timed.
  std::vector<const Sensor*> StartMonitoring(const Case& spec, const StopSignal& stop);
  std::vector<SensorReading> Poll(int64_t max_age_ns, const StopSignal& stop);
  std::vector<SensorReading> StopMonitoring(const StopSignal& stop);
  // These methods also call every source, and may be called while a workload is timed.
  std::vector<SensorReading> PollInBackground();
  std::string GetStaleness(const Sensor& sensor) const;

  // A polled vital has the value of the last Poll.
  Vitals ReadVitals() const;
  // Returns the screen, charging and battery-saver state, and the names of unavailable sensors.
  Conditions ReadConditions(const StopSignal& stop);

 private:
  const SystemFiles& system_;
  const std::vector<std::unique_ptr<SensorSource>> sources_;
  SensorCatalog catalog_;
  CpuSet measured_cpus_;
  int64_t catalog_expiry_ns_ = 0;
};

}  // namespace paddock
