// The factories of the energy sources. `system` must outlive a source.
#pragma once

#include <memory>
#include <vector>

#include "agent/device/system_files.h"
#include "agent/sensors/power/energy_source.h"

namespace paddock {

class PerfettoPowerProbe;

std::unique_ptr<EnergySource> CreatePowerRailsSource(std::shared_ptr<PerfettoPowerProbe> probe);
std::unique_ptr<EnergySource> CreatePowercapSource(const SystemFiles* system);
std::unique_ptr<EnergySource> CreateHwmonSource(const SystemFiles* system);
std::unique_ptr<EnergySource> CreateSysfsBatterySource(const SystemFiles* system, bool is_android);
std::unique_ptr<EnergySource> CreatePerfettoBatterySource(
    std::shared_ptr<PerfettoPowerProbe> probe);

// Appends the energy sources in descending priority, and their PowerTrack.
void AppendPowerSources(const SystemFiles* system, bool is_android,
                        std::vector<std::unique_ptr<SensorSource>>* sources);

}  // namespace paddock
