#include "agent/sensors/sensors.h"

#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <tuple>

#include "agent/device/system_files.h"
#include "agent/sensors/android_services.h"
#include "agent/sensors/vitals.h"
#include "common/base/files.h"
#include "tests/support/shared_data.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

TEST(Sensors, ReadsCapturedThermalZonesAndBattery) {
  REQUIRE_SHARED_DATA();
  const auto read_sample = [](const std::string& name) {
    return *ReadFile(testing::GetSharedPath("tool-output/android/" + name));
  };
  for (const auto& [file, cpu_c, battery_c] :
       {std::tuple("thermal-zones-motorola.txt", 42.6, 29.7),
        std::tuple("thermal-zones-sm7325.txt", 31.9, 27.0)}) {
    const testing::TempDirectory root;
    std::istringstream lines(read_sample(file));
    for (std::string line; std::getline(lines, line);) {
      std::string zone;
      std::string type;
      std::string value;
      std::istringstream(line) >> zone >> type >> value;
      if (!zone.starts_with("thermal_zone")) zone.insert(0, "thermal_zone");
      root.Write("sys/class/thermal/" + zone + "/type", type);
      root.Write("sys/class/thermal/" + zone + "/temp", value);
    }
    const SensorSet sensors = FindSensors(SystemFiles(root.path()), Device(), {});
    EXPECT_EQ(sensors.vitals[kCpuC].Read(), cpu_c) << file;
    EXPECT_EQ(sensors.vitals[kBatteryC].Read(), battery_c) << file;
  }
  AndroidReport report;
  ParseBatteryService(read_sample("battery-sm7325-lineage.txt"), &report);
  EXPECT_EQ(report.vitals[kChargePercent], 100);
  EXPECT_EQ(report.vitals[kBatteryC], 27);
  EXPECT_EQ(report.charging, false);
}

TEST(Sensors, GpuAndMemoryClocksAreInKilohertz) {
  const testing::TempDirectory root;
  root.Write("sys/class/kgsl/kgsl-3d0/gpuclk", "585000000\n");
  root.Write("sys/class/devfreq/a-cpu-llcc-ddr-bw/cur_freq", "762\n");
  root.Write("sys/class/devfreq/dmc/cur_freq", "2112000000\n");
  const SensorSet sensors = FindSensors(SystemFiles(root.path()), Device(), {});
  EXPECT_EQ(sensors.gpu_clock.Read(), 585'000);
  EXPECT_EQ(sensors.memory_clock.Read(), 2'112'000);
  EXPECT_FALSE(sensors.vitals[kCpuC].Read());
}

}  // namespace
}  // namespace paddock
