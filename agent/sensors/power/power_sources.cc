#include "agent/sensors/power/power_sources.h"

#include "agent/sensors/power/perfetto_client.h"
#include "agent/sensors/power/power_track.h"

namespace paddock {

void AppendPowerSources(const SystemFiles* system, bool is_android,
                        std::vector<std::unique_ptr<SensorSource>>* sources) {
  const auto probe = std::make_shared<PerfettoPowerProbe>();
  if (is_android) sources->push_back(CreatePowerRailsSource(probe));
  sources->push_back(CreatePowercapSource(system));
  sources->push_back(CreateHwmonSource(system));
  sources->push_back(CreateSysfsBatterySource(system, is_android));
  if (is_android) sources->push_back(CreatePerfettoBatterySource(probe));
  sources->push_back(std::make_unique<PowerTrack>());
}

}  // namespace paddock
