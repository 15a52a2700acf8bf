#include "agent/sensors/android_services.h"

#include <gtest/gtest.h>

#include <string>
#include <tuple>

#include "agent/sensors/sensors.h"
#include "common/base/files.h"
#include "tests/support/shared_data.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

TEST(ThermalService, ParsesCapturedReports) {
  REQUIRE_SHARED_DATA();
  for (const auto& [phone, cpu_c, battery_c, skin_c, has_gpu] :
       {std::tuple("galaxy-s24", 19.1, 18.6, 21.7, false),
        std::tuple("shifted-types", 24.0, 24.4, 25.3, false),
        std::tuple("tensor", 27.000002, 22.1, 24.83324, true)}) {
    SCOPED_TRACE(phone);
    const std::string name = std::string("tool-output/android/thermalservice-") + phone + ".txt";
    AndroidReport report;
    ParseThermalService(*ReadFile(testing::GetSharedPath(name)), &report);
    EXPECT_EQ(report.vitals[kCpuC], cpu_c);
    EXPECT_EQ(report.vitals[kBatteryC], battery_c);
    EXPECT_EQ(report.vitals[kSkinC], skin_c);
    EXPECT_EQ(report.vitals[kGpuC].has_value(), has_gpu);
    EXPECT_EQ(report.vitals[kThermalStatus], 0);
  }
}

TEST(ThermalService, StatusIsAbsentWithoutHal) {
  AndroidReport report;
  ParseThermalService("Thermal Status: 0\nCached temperatures:\nHAL Ready: false\n", &report);
  EXPECT_EQ(report.vitals, Vitals());
}

TEST(ThermalService, StaleBatteryServiceDoesNotHideHalBattery) {
  AndroidReport report;
  ParseThermalService(
      "Current temperatures from HAL:\n\tTemperature{mValue=52.0, mType=3, mName=TYPE_BATTERY}\n",
      &report);
  ParseBatteryService("  temperature: 300\n", &report);
  EXPECT_EQ(report.vitals[kBatteryC], 52);
  EXPECT_FALSE(report.vitals[kSkinC]);
}

TEST(HardwareLimit, UnsetLimitReadsAsMaximumAndBoostIsExcluded) {
  const testing::TempDirectory root;
  const std::string cpu = "sys/devices/system/cpu/cpu0/";
  root.Write(cpu + "cpufreq/cpuinfo_max_freq", "4473600\n");
  root.Write(cpu + "cpufreq/scaling_max_freq", "4089600\n");
  root.Write(cpu + "cpufreq/scaling_available_frequencies", "1017600 4089600 \n");
  root.Write(cpu + "dcvsh_freq_limit", "0\n");
  const SensorSet sensors = FindSensors(SystemFiles(root.path()), Device(), CpuSet::FromRange({0}));
  EXPECT_EQ(sensors.policies.at(0).max_khz, 4089600);
  for (const auto& [text, expected_khz] :
       {std::pair("0", 4473600), {"4294967295", 4473600}, {"2000000", 2000000}}) {
    root.Write(cpu + "dcvsh_freq_limit", text);
    EXPECT_EQ(sensors.policies.at(0).hardware_limit->Read(), expected_khz) << text;
  }
}

}  // namespace
}  // namespace paddock
