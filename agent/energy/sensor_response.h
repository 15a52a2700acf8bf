// Derives a schedule from a sensor's response to the end of a load.
#pragma once

#include <optional>
#include <string>

#include "agent/energy/energy_cycle.h"

namespace paddock {

struct SensorResponse {
  std::string channel_name;  // of the channel that represents the load
  EnergySchedule schedule;
};

// `idle` is the second half of the idle period that follows `load`. Returns nullopt unless the
// sensor responded to the load, settled before `idle`, and updates at least twice during `idle`.
std::optional<SensorResponse> AnalyzeSensorResponse(const PowerRecording& recording,
                                                    const TimeWindow& load, const TimeWindow& idle);

}  // namespace paddock
