// Replays files captured from real devices through DescribeDevice.
#include <absl/strings/ascii.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "agent/device/capture.h"
#include "common/case/cpu_selection.h"
#include "tests/agent/device/fake_system.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using nlohmann::json;

json LoadCapture(const std::string& name) {
  return json::parse(std::ifstream(GetSharedPath("devices/" + name + ".json")));
}

// Overrides the values in `expected` that cannot be derived from the capture's files.
json AdjustExpectedValues(const std::string& name, json expected) {
  const std::map<std::string, const char*> socs = {
      // The files do not identify the SoC.
      {"nvidia-gb10", "unknown"},
      {"rk3588", "unknown"},
      {"snapdragon-8-elite", "unknown"},
      {"snapdragon-8-gen2", "unknown"},
      {"snapdragon-8-gen3", "unknown"},
      {"tensor-g2", "unknown"},
      // The files identify only a family: "exynos5", "sun8i".
      {"nexus10", "unknown"},
      {"padcod-10.1", "unknown"},
      // The files omit the speed bin, or identify a platform common to two SoCs.
      {"oneplus-3t", "Qualcomm MSM8996PRO"},
      {"pixel-xl", "Qualcomm MSM8996PRO"},
      {"snapdragon-865-qrb5165", "Qualcomm SM8250 (Snapdragon 865)"}};
  if (socs.contains(name)) expected["soc"] = socs.at(name);
  if (expected["soc"].is_null()) expected["soc"] = "unknown";
  if (name == "scaleway") {  // The capture expects 2 CPUs, but its files list 6.
    expected["cores"] = 6;
    expected["clusters"][0]["cpus"] = ParseCpus("0-5").ToVector();
  }
  return expected;
}

// Maps "Cortex-A55" and "cortex_a55r0" to the same string.
std::string NormalizeCoreName(std::string core) {
  std::erase_if(core, [](char c) { return !absl::ascii_isalnum(c); });
  if (core.ends_with("r0")) core.resize(core.size() - 2);
  return absl::AsciiStrToLower(core);
}

void ExpectMatch(const Device& device, const json& expected) {
  EXPECT_EQ(GetAllCpus(device).size(), expected.at("cores"));
  EXPECT_EQ(device.soc(), expected.at("soc").get<std::string>());
  ASSERT_EQ(device.clusters_size(), expected.at("clusters").size()) << FormatClusters(device);
  for (int i = 0; i < device.clusters_size(); ++i) {
    const Cluster& cluster = device.clusters(i);
    const json& expected_cluster = expected.at("clusters").at(i);
    EXPECT_EQ(FormatCpuRange(cluster.cpus()),
              FormatCpuRange(expected_cluster.at("cpus").get<std::vector<uint32_t>>()));
    EXPECT_EQ(NormalizeCoreName(cluster.core()), NormalizeCoreName(expected_cluster.at("uarch")));
    if (expected_cluster.value("max_khz_in_files", true)) {
      EXPECT_EQ(cluster.max_khz(), expected_cluster.at("max_khz"));
    } else {
      EXPECT_FALSE(cluster.has_max_khz()) << FormatClusters(device);
    }
  }
}

TEST(CapturedDevices, MatchExpectedValuesAndRoundTripThroughCapture) {
  REQUIRE_SHARED_DATA();
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(GetSharedPath("devices"))) {
    if (entry.path().extension() != ".json") continue;
    const std::string name = entry.path().stem();
    SCOPED_TRACE(name);
    const json capture = LoadCapture(name);
    const FakeSystem system(capture);
    Device device = system.Describe();
    ExpectMatch(device, AdjustExpectedValues(name, capture.at("expected")));

    const json recapture = json::parse(CaptureDevice(system.files(), system.properties, device));
    Device replayed = FakeSystem(recapture).Describe();
    ExpectMatch(replayed, AdjustExpectedValues("", recapture.at("expected")));
    device.clear_os_build();  // The capture redacts the build user name.
    replayed.clear_os_build();
    EXPECT_EQ(replayed.DebugString(), device.DebugString());
    ++count;
  }
  EXPECT_GE(count, 65);
}

TEST(CapturedDevices, GroupsAreOrderedByCoreSpeed) {
  REQUIRE_SHARED_DATA();
  const std::map<std::string, std::string> groups = {
      {"pixel-2-xl", "little 0-3 big 4-7 prime 4-7"},
      {"oppo-r15", "little 0-3 big 4-7 prime 4-7"},
      {"oppo-r9", "little 0-3 big 4-7 prime 4-7"},
      {"moto-g-gen4", "little 4-7 big 0-3 prime 0-3"},
      {"meizu-pro-6", "little 0-3 big 4-9 prime 8-9"},
      {"nexus5x", "little 0-3 big 4-5 prime 4-5"},
      {"huawei-p8-lite", "little 0-7 big 0-7 prime 0-7"},
      {"rk3588", "little 0-3 big 4-7 prime 4-7"},
      {"snapdragon-8-gen3", "little 0-1 big 2-7 prime 7"},
      {"snapdragon-8-elite", "little 0-5 big 6-7 prime 6-7"},
      {"nvidia-gb10", "little 0-4,10-14 big 5-9,15-19 prime 5-9,15-19"}};
  for (const auto& [name, expected] : groups) {
    EXPECT_EQ(FormatGroups(FakeSystem(LoadCapture(name)).Describe()), expected) << name;
  }
}

TEST(CapturedDevices, ReportsOfflineAndIsolatedCores) {
  REQUIRE_SHARED_DATA();
  EXPECT_EQ(FormatCpuRange(FakeSystem(LoadCapture("galaxy-s9-us")).Describe().isolated_cpus()),
            "4-5,7");
  EXPECT_EQ(FormatCpuRange(FakeSystem(LoadCapture("oppo-r15")).Describe().isolated_cpus()), "4-7");
  EXPECT_EQ(FormatCpuRange(FakeSystem(LoadCapture("alcatel-revvl")).Describe().offline_cpus()),
            "0,7");
  EXPECT_EQ(FormatCpuRange(FakeSystem(LoadCapture("scaleway")).Describe().offline_cpus()), "");
}

}  // namespace
}  // namespace paddock::testing
