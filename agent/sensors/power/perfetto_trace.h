// Extracts power from a Perfetto trace. `boot_offset_ns` is CLOCK_BOOTTIME minus NowNs().
#pragma once

#include <vector>

#include "agent/sensors/power/battery_power.h"
#include "agent/sensors/power/power_recording.h"
#include "proto/perfetto.pb.h"

namespace paddock {

// Returns one channel for each rail.
PowerRecording ExtractPowerRails(const perfetto::Trace& trace, int64_t boot_offset_ns);

// `default_voltage` applies to the packets that have no voltage.
std::vector<BatteryReading> ExtractBatteryReadings(const perfetto::Trace& trace,
                                                   int64_t boot_offset_ns, double default_voltage);

}  // namespace paddock
