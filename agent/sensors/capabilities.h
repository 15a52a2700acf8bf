#pragma once

#include <vector>

#include "agent/sensors/sensor_reader.h"
#include "proto/device.pb.h"

namespace paddock {

// Reports which clocks, temperatures and counters the agent can read. Call after
// SensorReader::RefreshSensors and Poll.
std::vector<Capability> ListSensorCapabilities(const SensorReader& sensor_reader);

}  // namespace paddock
