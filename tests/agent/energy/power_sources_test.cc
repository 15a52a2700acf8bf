#include "agent/sensors/power/power_sources.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "agent/sensors/power/battery_power.h"
#include "agent/sensors/power/power_files.h"
#include "tests/support/temp_directory.h"

namespace paddock::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Returns 20 readings of `idle_current`, then 20 of `load_current`.
std::vector<BatteryReading> BuildBatteryStep(double idle_current, double load_current,
                                             double voltage) {
  std::vector<BatteryReading> readings(40);
  for (int index = 0; index < 40; ++index) {
    readings[index] = {index * kNsPerS, index < 20 ? idle_current : load_current, voltage};
  }
  return readings;
}

std::string GetBatteryError(const std::vector<BatteryReading>& readings) {
  return GetMessage(ConvertBatteryReadings(readings).status());
}

TEST(BatteryPowerTest, DetectsUnitsAndSign) {
  for (const double units_per_ampere : {1e3, -1e3, 1e6, -1e6}) {
    for (const double voltage : {4e3, 4e6}) {
      const PowerRecording recording =
          ConvertBatteryReadings(
              BuildBatteryStep(0.1 * units_per_ampere, 1.5 * units_per_ampere, voltage))
              .value();
      EXPECT_NEAR(recording.channels.at(0).samples.front().watts, 0.4, 1e-9);
      EXPECT_NEAR(recording.channels.at(0).samples.back().watts, 6, 1e-9);
    }
  }
}

TEST(BatteryPowerTest, RejectsImplausibleUnits) {
  // The first two are in units of 0.1 mA.
  for (const auto& [idle_current, load_current] :
       {std::pair(800, 8000), {1500, 4000}, {0, 0}, {1, 2}, {100'000'000, 900'000'000}}) {
    EXPECT_THAT(GetBatteryError(BuildBatteryStep(idle_current, load_current, 4e6)),
                HasSubstr("the unit of the battery current is unknown"));
  }
  EXPECT_THAT(GetBatteryError(BuildBatteryStep(100, 900, 4)),
              HasSubstr("the unit of the battery voltage is unknown"));
}

TEST(BatteryPowerTest, RejectsOneChargingReading) {
  std::vector<BatteryReading> readings = BuildBatteryStep(-200, -900, 4000);
  readings[7].current = 400;
  EXPECT_THAT(GetBatteryError(readings), HasSubstr("a charger is attached"));
}

TEST(BatteryPowerTest, ParsesBatteryService) {
  const BatteryServiceState state = ParseBatteryServiceState(
      "  AC powered: false\n  USB powered: true\n  Max charging voltage: 5000000\n  status: 3\n"
      "  voltage: 4318\n");
  EXPECT_EQ(state.is_charger_attached, true);
  EXPECT_EQ(state.voltage, 4318);
  EXPECT_FALSE(state.is_overridden);
  EXPECT_TRUE(
      ParseBatteryServiceState("  (UPDATES STOPPED -- use 'reset' to restart)\n").is_overridden);
  EXPECT_EQ(ParseBatteryServiceState("").is_charger_attached, std::nullopt);
}

TEST(PowerRecordingTest, CounterWrapsAndSkipsReset) {
  std::vector<RawReading> readings;
  for (const double joules : {90, 92, 92, 96, 98, 0, 2, 1, 3}) {
    readings.push_back({std::ssize(readings) * kNsPerS, 1e6 * joules});
  }
  const PowerChannel channel = ConvertEnergyReadings("package", readings, 100e6);
  EXPECT_THAT(channel.samples, ::testing::Each(::testing::Field(&PowerSample::watts, 2)));
  EXPECT_EQ(channel.samples.size(), 5);
  EXPECT_EQ(channel.update_period_ns, kNsPerS);
  EXPECT_EQ(channel.ComputeMeanWatts(20 * kNsPerS, 21 * kNsPerS), std::nullopt);
}

class PowerFilesTest : public ::testing::Test {
 protected:
  void WriteClassFile(const std::string& path, const std::string& content) const {
    root_.Write("sys/class/" + path, content + "\n");
  }

  void AddZone(const std::string& zone, const std::string& name) const {
    WriteClassFile("powercap/" + zone + "/name", name);
    WriteClassFile("powercap/" + zone + "/energy_uj", "1");
    WriteClassFile("powercap/" + zone + "/max_energy_range_uj", "1000");
  }

  void AddBattery(const std::string& status) const {
    WriteClassFile("power_supply/battery/status", status);
    WriteClassFile("power_supply/battery/current_now", "-300000");
    WriteClassFile("power_supply/battery/voltage_now", "4000000");
  }

  Capability DescribeCapability() const {
    std::vector<std::unique_ptr<SensorSource>> sources;
    AppendPowerSources(&system_, /*is_android=*/false, &sources);
    SensorCatalog catalog;
    for (const auto& source : sources) source->Discover({}, {}, &catalog);
    return DescribeEnergyCapability(catalog);
  }

  // A name in parentheses is not in the total.
  static std::vector<std::string> ListNames(const std::vector<PowerFile>& files) {
    std::vector<std::string> names;
    names.reserve(files.size());
    for (const PowerFile& file : files) {
      names.push_back(file.is_in_total ? file.name : "(" + file.name + ")");
    }
    return names;
  }

  const TempDirectory root_;
  const SystemFiles system_{root_.path()};
};

TEST_F(PowerFilesTest, PowercapCountsEachDomainOnce) {
  WriteClassFile("powercap/intel-rapl/enabled", "1");
  AddZone("intel-rapl-mmio:0", "package-0");
  AddZone("intel-rapl-mmio:0:0", "dram");
  AddZone("intel-rapl:0", "package-0");
  AddZone("intel-rapl:0:0", "core");
  AddZone("intel-rapl:0:1", "dram");
  AddZone("intel-rapl:1", "package-1");
  AddZone("intel-rapl:2", "psys");
  const std::vector<PowerFile> files = ListPowercapFiles(system_);
  EXPECT_THAT(ListNames(files), ElementsAre("package-0", "(package-0/core)", "package-0/dram",
                                            "package-1", "(psys)"));
  EXPECT_EQ(files.at(0).path, "/sys/class/powercap/intel-rapl:0/energy_uj");
  EXPECT_EQ(files.at(0).range_uj, 1000);
}

TEST_F(PowerFilesTest, HwmonListsEachChannelOnce) {
  WriteClassFile("hwmon/hwmon0/name", "ina238");
  for (const char* file : {"energy1_input", "power1_input", "power2_input", "power2_average",
                           "power2_max", "power3_average", "temp1_input", "power/control"}) {
    WriteClassFile(std::string("hwmon/hwmon0/") + file, "5");
  }
  WriteClassFile("hwmon/hwmon0/power2_label", "VDD_IN");
  WriteClassFile("hwmon/hwmon1/name", "ina238");
  WriteClassFile("hwmon/hwmon1/power3_input", "5");
  WriteClassFile("hwmon/hwmon2/name", "main_battery");
  WriteClassFile("hwmon/hwmon2/power1_input", "5");
  WriteClassFile("power_supply/main-battery/type", "Battery");
  EXPECT_THAT(ListNames(ListHwmonFiles(system_)),
              ElementsAre("ina238/energy1", "ina238/VDD_IN", "ina238/power3",
                          "ina238/power3 (hwmon1/power3)"));
}

TEST_F(PowerFilesTest, CapabilityNamesFirstAvailableSource) {
  EXPECT_FALSE(DescribeCapability().available());
  EXPECT_THAT(DescribeCapability().detail(), HasSubstr("no readable power sensor"));
  AddZone("intel-rapl:0", "package-0");
  WriteClassFile("powercap/intel-rapl:0/energy_uj", "");
  EXPECT_THAT(DescribeCapability().detail(), HasSubstr("cannot read /sys/class/powercap/"));
  AddBattery("Discharging");
  EXPECT_EQ(DescribeCapability().detail(), "battery");
  AddZone("intel-rapl:0", "package-0");
  EXPECT_EQ(DescribeCapability().detail(), "powercap");
  EXPECT_TRUE(DescribeCapability().available());
}

TEST_F(PowerFilesTest, BatteryRequiresEvidenceThatNoChargerIsAttached) {
  for (const char* status : {"Charging", "Full", "Not charging"}) {
    AddBattery(status);
    EXPECT_THAT(DescribeCapability().detail(), HasSubstr("unplug the device")) << status;
  }
  AddBattery("Unknown");
  EXPECT_THAT(DescribeCapability().detail(), HasSubstr("cannot determine whether a charger"));
  WriteClassFile("power_supply/usb/online", "0");
  EXPECT_TRUE(DescribeCapability().available());
  AddBattery("Discharging");
  WriteClassFile("power_supply/usb/online", "1");
  EXPECT_THAT(DescribeCapability().detail(), HasSubstr("a charger is attached"));
}

}  // namespace
}  // namespace paddock::testing
