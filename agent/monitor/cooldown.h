#pragma once

#include <string>

#include "agent/events/event_sink.h"
#include "agent/monitor/start_policy.h"
#include "agent/process/stop_signal.h"
#include "agent/sensors/sensor_reader.h"

namespace paddock {

// Waits until the start policy allows a run on `cpus`, or until the case's cooldown timeout.
// Returns the device's conditions at that time, or an error if a safety limit is exceeded.
absl::StatusOr<Conditions> WaitUntilReady(const Case& spec, const std::string& job,
                                          const CpuSet& cpus, SensorReader* sensor_reader,
                                          StartPolicy::ThermalBaseline* baseline, EventSink* events,
                                          const StopSignal& stop);

}  // namespace paddock
