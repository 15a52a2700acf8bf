#include "agent/sensors/power/perfetto_trace.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace paddock {
namespace {

// A HAL timestamp that differs from its packet's timestamp by more than this is on another clock.
constexpr double kMaxRailTimestampSkewMs = 5000;

struct RailReadings {
  std::string name;
  std::vector<RawReading> readings;
};

// On recent Pixels, the VBATT and VSYS_ALL rails supply the other rails. VBATT also measures
// charging.
bool IsSupplyRail(const std::string& name) {
  return name.contains("VBATT") || name.contains("VSYS_ALL");
}

// Prefers the HAL's timestamp, which excludes the latency of the query.
int64_t GetRailTimestampNs(const perfetto::TracePacket& packet,
                           const perfetto::PowerRails::EnergyData& data) {
  const double skew_ms = NsToMs(packet.timestamp()) - static_cast<double>(data.timestamp_ms());
  return static_cast<int64_t>(std::abs(skew_ms) <= kMaxRailTimestampSkewMs
                                  ? data.timestamp_ms() * kNsPerMs
                                  : packet.timestamp());
}

}  // namespace

PowerRecording ExtractPowerRails(const perfetto::Trace& trace, int64_t boot_offset_ns) {
  std::map<uint32_t, RailReadings> rails_by_index;
  for (const perfetto::TracePacket& packet : trace.packet()) {
    for (const auto& descriptor : packet.power_rails().rail_descriptor()) {
      rails_by_index[descriptor.index()].name = descriptor.rail_name();
    }
    for (const auto& data : packet.power_rails().energy_data()) {
      const auto rail = rails_by_index.find(data.index());
      if (rail == rails_by_index.end()) continue;
      std::vector<RawReading>& readings = rail->second.readings;
      const int64_t at_ns = GetRailTimestampNs(packet, data) - boot_offset_ns;
      if (readings.empty() || at_ns > readings.back().at_ns) {
        readings.push_back({at_ns, static_cast<double>(data.energy())});
      }
    }
  }
  PowerRecording recording;
  for (const auto& [index, rail] : rails_by_index) {
    if (rail.readings.empty()) continue;
    recording.channels.push_back(ConvertEnergyReadings(rail.name, rail.readings, std::nullopt));
    recording.channels.back().is_in_total = !IsSupplyRail(rail.name);
  }
  return recording;
}

std::vector<BatteryReading> ExtractBatteryReadings(const perfetto::Trace& trace,
                                                   int64_t boot_offset_ns, double default_voltage) {
  std::vector<BatteryReading> readings;
  for (const perfetto::TracePacket& packet : trace.packet()) {
    const perfetto::BatteryCounters& battery = packet.battery();
    const int64_t at_ns = static_cast<int64_t>(packet.timestamp()) - boot_offset_ns;
    if (!battery.has_current_ua() || (!readings.empty() && at_ns <= readings.back().at_ns)) {
      continue;
    }
    readings.push_back(
        {at_ns, static_cast<double>(battery.current_ua()),
         battery.voltage_uv() > 0 ? static_cast<double>(battery.voltage_uv()) : default_voltage});
  }
  return readings;
}

}  // namespace paddock
