#pragma once

#include <array>
#include <string>
#include <vector>

#include "agent/process/stop_signal.h"
#include "agent/sensors/sensor.h"
#include "agent/sensors/vitals.h"

namespace paddock {

class EnergySource;
class PowerTrack;

// The sensors on which throttle detection, the start policy and the safety limits depend.
struct SensorCatalog {
  std::vector<ClockPolicy> policies;
  std::array<const Sensor*, kVitalCount> vitals{};  // null if no source provides the vital
  std::vector<EnergySource*> energy_sources;        // in descending priority
  PowerTrack* power_track = nullptr;
};

// Pass this as the `max_age_ns` of SensorSource::Poll to forbid the reuse of an earlier query.
inline constexpr int64_t kPollUnconditionally = -1;

// One mechanism for reading a device's sensors. sensor_sources.h lists the implementations, each of
// which overrides only the methods that it needs.
//
// Except for PollInBackground, only the plan thread calls a source, and never while a workload is
// timed, so a method may run a subprocess. The source owns each sensor to which it hands out a
// pointer; the sensor must remain readable until the next Discover.
class SensorSource {
 public:
  virtual ~SensorSource() = default;

  // Finds the device's sensors, and fills the entries of `catalog` that earlier sources left empty.
  // Called before the first plan, and periodically between plans.
  virtual void Discover(const Device& device, const CpuSet& measured, SensorCatalog* catalog) = 0;

  // Sets the fields of `conditions` that earlier sources left unset. Also appends to the field
  // `unread` the name of each unavailable sensor that is not a catalog sensor.
  virtual void ReadConditions(const StopSignal& /*stop*/, Conditions* /*conditions*/) {}

  // Called before the workload starts. Returns the sensors to record for `spec`, in addition to
  // those of the catalog.
  virtual std::vector<const Sensor*> StartMonitoring(const Case& /*spec*/,
                                                     const StopSignal& /*stop*/) {
    return {};
  }

  // Called during a cooldown and between blocks of iterations. Returns the new readings of the
  // kPolled sensors. May skip the query if the last query is more recent than `max_age_ns`.
  virtual std::vector<SensorReading> Poll(int64_t /*max_age_ns*/, const StopSignal& /*stop*/) {
    return {};
  }

  // Called on the monitor thread at least once a second between StartMonitoring and StopMonitoring,
  // concurrently with the workload and with Poll. Must not block. Returns the new readings of the
  // kPolled sensors.
  virtual std::vector<SensorReading> PollInBackground() { return {}; }

  // Returns why the readings of `sensor` can be outdated, or "" if the readings are current or
  // another source owns `sensor`.
  virtual std::string GetStaleness(const Sensor& /*sensor*/) const { return ""; }

  // Called once after each StartMonitoring, even if `stop` has fired. Returns the remaining
  // readings of the kPolled sensors, in time order for each sensor.
  virtual std::vector<SensorReading> StopMonitoring(const StopSignal& /*stop*/) { return {}; }
};

}  // namespace paddock
