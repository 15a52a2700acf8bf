#pragma once

#include "agent/sensors/sensor_source.h"
#include "agent/workload/workload_context.h"

namespace paddock {

// Measures the energy of the plan's case, and of its base, and emits an Energy event for each. Call
// it after the latency measurement. It does not change that measurement's events or output.
absl::Status RunEnergyPhase(const Plan& plan, const SensorCatalog& sensors,
                            WorkloadContext* context);

}  // namespace paddock
