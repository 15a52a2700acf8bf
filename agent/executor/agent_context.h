#pragma once

#include <filesystem>

#include "agent/cache/file_cache.h"
#include "agent/device/cpu_chooser.h"
#include "agent/device/hardware_ids.h"
#include "agent/device/properties.h"
#include "agent/device/system_files.h"
#include "agent/monitor/start_policy.h"
#include "agent/sensors/android_services.h"
#include "agent/sensors/sensor_reader.h"
#include "agent/sensors/sensor_sources.h"
#include "agent/sensors/sensors.h"
#include "agent/settings/settings.h"
#include "common/base/mutex.h"
#include "proto/device.pb.h"

namespace paddock {

// State that persists across plans: the root directory, file cache, device description, sensors and
// settings.
class AgentContext {
 public:
  // `root` is the agent's private directory.
  static absl::StatusOr<std::unique_ptr<AgentContext>> Open(const std::filesystem::path& root);

  const std::filesystem::path& root() const { return root_; }
  FileCache& cache() { return cache_; }
  const SystemFiles& system() const { return system_; }
  bool is_android() const { return properties_.contains("ro.build.version.sdk"); }
  const std::vector<std::string>& hardware_ids() const { return hardware_ids_; }
  const std::string& boot_id() const { return boot_id_; }

  // These four methods are thread-safe.
  Device RefreshDeviceDescription();
  Device device() const;
  std::string CaptureDeviceJson() const;
  DeviceVitals ReadVitals() const;

  // Only the plan thread may call these methods.
  void QueryBatteryService();  // does nothing if sysfs provides the charge
  CpuChooser& cpu_chooser() { return cpu_chooser_; }
  SensorReader& sensor_reader() { return sensor_reader_; }
  StartPolicy::ThermalBaseline& thermal_baseline() { return thermal_baseline_; }
  Settings& settings() { return settings_; }

 private:
  AgentContext(const std::filesystem::path& root, Properties properties)
      : root_(root), cache_(root / "cache"), properties_(std::move(properties)) {}
  void DetectSensorCapabilities();

  const std::filesystem::path root_;
  const SystemFiles system_;
  FileCache cache_;
  const Properties properties_;
  const std::vector<std::string> hardware_ids_ = ReadHardwareIds(system_, properties_);
  const std::string boot_id_ = ReadBootId(system_);
  std::string seed_id_;
  std::vector<Capability> sensor_capabilities_;  // constant after Open

  mutable Mutex mutex_;
  Device device_ ABSL_GUARDED_BY(mutex_);
  AndroidReport dumpsys_report_ ABSL_GUARDED_BY(mutex_);
  // Separate from sensor_reader_'s descriptors, which belong to the plan thread.
  std::array<SysfsSensor, kVitalCount> vital_sensors_;

  CpuChooser cpu_chooser_{&system_};
  SensorReader sensor_reader_{&system_, CreateSensorSources(&system_, is_android())};
  StartPolicy::ThermalBaseline thermal_baseline_;
  Settings settings_{&system_, root_ / "journal", is_android()};
};

}  // namespace paddock
