// Alternates a workload with idle periods while a source records power.
#pragma once

#include <vector>

#include "agent/energy/energy_cycle.h"
#include "agent/sensors/power/energy_source.h"
#include "proto/result.pb.h"

namespace paddock {

// Any workload, and the clock on which it runs.
class EnergyWorkload {
 public:
  virtual ~EnergyWorkload() = default;

  virtual int64_t GetTimeNs() const = 0;
  virtual absl::Status Sleep(int64_t duration_ns) = 0;
  // Starts the workload, runs it for at least the schedule's settling time plus the schedule's
  // window, and then terminates its processes.
  virtual absl::StatusOr<LoadWindow> RunLoad(const EnergySchedule& schedule) = 0;
};

struct EnergyMeasurement {
  Energy energy;  // an "inference" is one unit of WorkDone
  std::vector<RawReading> track_w;
};

// Ends before `deadline_ns` if the workload runs at a constant speed. Returns an error only if the
// workload fails or is stopped; any other failure is in Energy.problem.
absl::StatusOr<EnergyMeasurement> MeasureEnergy(EnergySource* source, EnergyWorkload* workload,
                                                int64_t deadline_ns, const StopSignal& stop);

}  // namespace paddock
