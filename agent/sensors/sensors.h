// Discovery and reading of sysfs sensors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/device/system_files.h"
#include "agent/sensors/sensor.h"
#include "agent/sensors/vitals.h"
#include "common/base/unique_fd.h"

namespace paddock {

// A numeric sysfs value, read through open descriptors. With several files, the value is their
// maximum.
class SysfsSensor final : public Sensor {
 public:
  enum class Scale { kUnscaled, kTenthsOfDegrees, kAnyDegrees, kHzOrKhzOrMhz };

  SysfsSensor() : Sensor(Schedule::kSlowSample) {}
  SysfsSensor(const std::string& name, const char* unit, Scale scale,
              Schedule schedule = Schedule::kSlowSample);

  // Adds `path` if it currently contains a plausible value. Returns whether it did.
  bool AttachFile(const SystemFiles& system, const std::string& path);
  size_t file_count() const { return files_.size(); }

  std::optional<double> Read() const override;
  bool IsAvailable() const override { return !files_.empty(); }

 private:
  Scale scale_ = Scale::kUnscaled;
  std::vector<UniqueFd> files_;
};

struct SensorSet {
  std::vector<ClockPolicy> policies;
  std::array<SysfsSensor, kVitalCount> vitals;
  SysfsSensor gpu_clock;
  SysfsSensor memory_clock;
  std::optional<std::string> battery_directory;
};

// The number of clock policies is limited; the policies that cover `measured` have priority.
SensorSet FindSensors(const SystemFiles& system, const Device& device, const CpuSet& measured);

// Returns the quantity that a thermal zone of this type measures, or nullopt if it is not used.
std::optional<Vital> ClassifyThermalZone(const std::string& type);

}  // namespace paddock
