// Tests device identification, captures and malformed system files.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

#include "agent/device/capture.h"
#include "agent/device/fields.h"
#include "common/base/text.h"
#include "common/case/cpu_selection.h"
#include "tests/agent/device/fake_system.h"

namespace paddock::testing {
namespace {

using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Identity : public ::testing::Test, protected FakeSystem {
 protected:
  std::string CaptureSystem() const { return CaptureDevice(files(), properties, Describe("0-1")); }
};

TEST(Getprop, ParsesBracketsLineBreaksAndCrLf) {
  EXPECT_EQ(ParseGetprop("\xef\xbb\xbf[a]: [x [1]]\r\nnoise\n[b]: []\n[c]: [one\ntwo]\n[d]: [cut"),
            (Properties{{"a", "x [1]"}, {"b", ""}, {"c", "one\ntwo"}}));
}

TEST_F(Identity, UnreadableFileReturnsNullopt) {
  Write("/d/number", " -5000000000\r\n");
  Write("/d/words", "12 kHz\n");
  Write("/d/long", std::string(SystemFiles::kMaxFileBytes + 1, '1'));
  ASSERT_EQ(mkfifo(files().Path("/d/pipe").c_str(), 0600), 0);
  EXPECT_EQ(files().ReadNumber("/d/number"), -5'000'000'000);
  EXPECT_EQ(files().ReadNumber("/d/words"), std::nullopt);
  for (const char* path : {"/d/long", "/d/pipe", "/d", "/missing"}) {
    EXPECT_FALSE(files().Read(path).has_value()) << path;
  }
  EXPECT_THAT(files().List("/d"), ElementsAre("long", "number", "pipe", "words"));
  EXPECT_THAT(files().List("/missing"), ElementsAre());
}

TEST_F(Identity, PhoneIdentityFromProperties) {
  properties = {{"ro.product.model", "Phone  9"},   {"ro.product.manufacturer", "unknown"},
                {"ro.product.brand", "Acme"},       {"ro.build.version.sdk", "35"},
                {"ro.build.version.release", "15"}, {"ro.build.fingerprint", "a/b/c"}};
  Write("/proc/sys/kernel/osrelease", "6.1.0-android14\n");
  const Device device = Describe("0");
  EXPECT_EQ(device.model(), "Phone 9");
  EXPECT_EQ(device.manufacturer(), "Acme");
  EXPECT_EQ(device.os(), "Android 15");
  EXPECT_EQ(device.os_build(), "a/b/c");
  EXPECT_EQ(device.kernel(), "6.1.0-android14");
  EXPECT_EQ(device.sdk(), 35);
  EXPECT_EQ(device.soc(), "unknown");
}

TEST_F(Identity, BoardModelFromHighestPrioritySource) {
  Write("/etc/os-release", "NAME=Debian\nPRETTY_NAME=\"Debian GNU/Linux 12\"\n");
  Write("/proc/sys/kernel/hostname", "rack-3\n");
  Write("/sys/class/dmi/id/product_name", "To Be Filled By O.E.M.\n");
  EXPECT_EQ(Describe("0").model(), "rack-3");
  Write("/sys/class/dmi/id/board_name", "B550M\n");
  EXPECT_EQ(Describe("0").model(), "B550M");
  Write("/proc/device-tree/model", std::string("ROCK 5B\0", 8));
  EXPECT_EQ(Describe("0").model(), "ROCK 5B");
  EXPECT_EQ(Describe("0").os(), "Debian GNU/Linux 12");
  EXPECT_FALSE(Describe("0").has_sdk());
}

TEST_F(Identity, SocFromProperties) {
  const std::map<std::string, Properties> cases = {
      {"Qualcomm SM8650 (Snapdragon 8 Gen 3)", {{"ro.board.platform", "pineapple"}}},
      {"Qualcomm SM7435", {{"ro.soc.model", "SM7435"}, {"ro.board.platform", "taro"}}},
      {"Google Tensor G4", {{"ro.soc.model", "Tensor G4"}, {"ro.soc.manufacturer", "Google"}}},
      {"Google Tensor G2", {{"ro.soc.model", "GS201"}}},
      {"Samsung Exynos 2200", {{"ro.soc.model", "s5e9925"}}},
      {"MediaTek MT6893Z/CZA", {{"ro.soc.model", "MT6893Z/CZA"}}},
      {"Qualcomm Z9", {{"ro.soc.model", "Z9"}, {"ro.soc.manufacturer", "QTI"}}},
      {"unknown", {{"ro.soc.model", "unknown"}, {"ro.board.platform", "exynos5"}}}};
  for (const auto& [soc, soc_properties] : cases) {
    properties = soc_properties;
    EXPECT_EQ(Describe("0").soc(), soc);
  }
}

TEST_F(Identity, SocFromDeviceTree) {
  std::map<std::string, std::string> cases = {
      {"Rockchip RK3588S", "acme,rk3588-evb rockchip,rk3588s"},
      {"Allwinner H616", "acme,zero2 allwinner,sun50i-h616"},
      {"Nvidia Tegra T234", "nvidia,p3768-0000+p3767-0005 nvidia,p3767-0005 nvidia,tegra234"},
      {"NXP IMX8MQ", "fsl,imx8mq-evk fsl,imx8mq"},
      {"Apple T8103", "apple,j274 apple,t8103 apple,arm-platform"},
      {"unknown", "linux,dummy-virt"}};
  for (auto& [soc, compatible] : cases) {
    std::replace(compatible.begin(), compatible.end(), ' ', '\0');
    Write("/sys/firmware/devicetree/base/compatible", compatible + '\0');
    EXPECT_EQ(Describe("0").soc(), soc);
  }
}

TEST_F(Identity, SocFromCpuInfo) {
  const std::map<std::string, std::string> cases = {
      {"Broadcom BCM2711", "Hardware : BCM2835\nRevision : c03114"},
      {"Broadcom BCM2837", "Revision : a02082\nModel : Raspberry Pi 3 Model B Rev 1.2"},
      {"Broadcom BCM2835", "Hardware : BCM2708\nRevision : 000e"},
      {"Intel Core i7-8700K",
       "cpu family: 6\nmodel name: Intel(R) Core(TM) i7-8700K CPU @ 3.70GHz"},
      {"AMD Ryzen 9 5950X", "cpu family: 25\nmodel name: AMD Ryzen 9 5950X 16-Core Processor"},
      {"unknown", "Hardware : Generic DT based system"}};
  for (const auto& [soc, cpuinfo] : cases) {
    Write("/proc/cpuinfo", cpuinfo);
    EXPECT_EQ(Describe("0").soc(), soc);
  }
}

TEST_F(Identity, CaptureRedactsIdentifiers) {
  SetCpus("0-1", "0-1");
  AddProcessors("0-1", FormatArmId(0xd05));
  AddCpuInfo("Serial\t\t: secret1\nChip UID\t: secret2\nsecret3\n");
  Write("/proc/sys/kernel/hostname", "secret-host\n");
  Write("/proc/sys/kernel/osrelease", "6.1.25-secret+\n");
  Write("/etc/os-release", "PRETTY_NAME=\"Some Linux\"\nBUILD_ID=secret\n");
  Write("/sys/devices/soc0/serial_number", "secret\n");
  Write("/sys/class/dmi/id/product_serial", "secret\n");
  ASSERT_EQ(Describe().model(), "secret-host");
  EXPECT_THAT(CaptureSystem(), Not(HasSubstr("secret")));

  properties = {{"ro.serialno", "secret"},
                {"ro.build.user", "secret"},
                {"ro.build.version.incremental", "eng.secret.2024"},
                {"ro.build.fingerprint", "acme/a/a:14/UQ1A/eng.secret.2024:userdebug/test-keys"}};
  EXPECT_THAT(CaptureSystem(), Not(HasSubstr("secret")));
  EXPECT_THAT(CaptureSystem(), HasSubstr("acme/a/a:14/UQ1A/0:userdebug/test-keys"));
  EXPECT_THAT(CaptureSystem(), HasSubstr(R"(Serial\t\t: 0000000\n)"));
}

TEST_F(Identity, CaptureReplaysAndIncludesClockCacheAndThermalFiles) {
  SetCpus("0-1", "0");
  AddProcessors("0", FormatArmId(0xd05));
  AddPolicy("0-1", 1'800'000);
  Write("/sys/firmware/devicetree/base/model", std::string("Board 2\0", 8));
  Write("/sys/firmware/devicetree/base/compatible", std::string("a,b\0rockchip,rk3566\0", 20));
  const std::vector<std::string> extras = {GetCpuPath(0, "cache/index0/size"),
                                           GetCpuPath(1, "cpufreq/scaling_governor"),
                                           "/sys/class/thermal/thermal_zone12/temp"};
  for (const std::string& path : extras) Write(path, "32\n");

  const json capture = json::parse(CaptureSystem());
  EXPECT_EQ(capture.at("name"), "board-2");
  EXPECT_EQ(capture.at("expected"), json::parse(R"({"cores": 2, "soc": "Rockchip RK3566",
      "clusters": [{"cpus": [0, 1], "uarch": "cortex_a55", "max_khz": 1800000}]})"));
  for (const std::string& path : extras) EXPECT_EQ(capture.at("files").at(path), "32\n");
  EXPECT_EQ(FakeSystem(capture).Describe().DebugString(), Describe().DebugString());
}

void ExpectWellFormed(const Device& device) {
  for (const std::string& text : {device.model(), device.manufacturer(), device.soc(), device.os(),
                                  device.os_build(), device.kernel()}) {
    EXPECT_LE(text.size(), kMaxLabelBytes);
    EXPECT_EQ(text, EscapeControlCharacters(text));
  }
  size_t count = 0;
  for (const Cluster& cluster : device.clusters()) {
    EXPECT_GT(cluster.cpus_size(), 0);
    EXPECT_TRUE(!cluster.has_max_khz() || cluster.max_khz() >= 1000);
    count += cluster.cpus_size();
  }
  const Groups& groups = device.groups();
  EXPECT_EQ(count, GetAllCpus(device).size());
  EXPECT_EQ(CpuSet::FromRange(groups.little()) | CpuSet::FromRange(groups.big()),
            GetAllCpus(device));
  EXPECT_FALSE(groups.little().empty() || groups.prime().empty());
  EXPECT_TRUE((CpuSet::FromRange(groups.prime()) - CpuSet::FromRange(groups.big())).empty());
}

TEST_F(Identity, ArbitraryContentYieldsWellFormedDeviceAndCapture) {
  std::string long_text = "x";
  while (long_text.size() < 5000) long_text += "\xe2\x82\xac";
  const std::vector<std::string> contents = {
      "",
      "0",
      "1",
      "-1",
      "0-3",
      "2-7",
      "4 5",
      "7-0",
      "0-4294967295",
      "1800000",
      "2400000",
      "99999999999999999999",
      "0x410fd034",
      "<unknown>",
      "\x1b[2J\xff\xc3",
      std::string(3, '\0'),
      long_text,
      "cluster0: f\ncluster1: 3c\nbig/little arch: yes",
      "CPU9999\nPaused: 1",
      "processor: 4000000000\n" + FormatArmId(0xd03),
      "processor: 1\nprocessor: 2\n" + FormatArmId(0xd08),
      "CPU implementer: 0x41\nCPU part: 0xc07 & & 0xc0f & 0xd03",
      FormatIntelId(0x97),
      FormatIntelId(0x37),
      "Hardware: MT6797",
      "Hardware: BCM2835\nRevision: ffffffff"};
  std::vector<std::string> paths = {"/proc/cpuinfo",           "/proc/sys/kernel/osrelease",
                                    "/proc/device-tree/model", "/proc/device-tree/compatible",
                                    GetCpuPath("present"),     GetCpuPath("online"),
                                    GetCpuPath("isolated"),    GetCpuPath("cputopo/glbinfo")};
  for (uint32_t cpu = 0; cpu < 6; ++cpu) {
    for (const char* name : {"cpufreq/related_cpus", "cpufreq/cpuinfo_max_freq", "cpu_capacity",
                             "topology/core_siblings_list", "topology/thread_siblings_list",
                             "core_ctl/global_state", "regs/identification/midr_el1"}) {
      paths.push_back(GetCpuPath(cpu, name));
    }
  }
  std::mt19937 random(7);
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    for (const std::string& path : paths) Write(path, contents[random() % contents.size()]);
    for (const char* name : {"ro.product.model", "ro.product.manufacturer", "ro.soc.model",
                             "ro.build.version.release", "ro.build.fingerprint"}) {
      properties[name] = contents[random() % contents.size()];
    }
    ExpectWellFormed(Describe("0-1"));
    EXPECT_TRUE(json::accept(CaptureSystem()));
  }
}

}  // namespace
}  // namespace paddock::testing
