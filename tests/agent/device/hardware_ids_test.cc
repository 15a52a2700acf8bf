#include "agent/device/hardware_ids.h"

#include <gmock/gmock.h>

#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

TEST(HardwareIds, PlaceholderSerialsAreMarked) {
  const testing::TempDirectory root;
  const auto read_ids = [&](const std::string& serial) {
    return ReadHardwareIds(SystemFiles(root.path()), {{"ro.serialno", serial}});
  };
  for (const char* serial : {"0123456789ABCDEF", "00000000", "1234567890", "EMULATOR34X2X13X0"}) {
    EXPECT_THAT(read_ids(serial), ::testing::ElementsAre("serial=placeholder")) << serial;
  }
  EXPECT_THAT(read_ids("unknown"), ::testing::IsEmpty());
  EXPECT_THAT(read_ids("3A1B"),
              ::testing::ElementsAre(::testing::MatchesRegex("serial=[0-9a-f]{24}")));
}

TEST(HardwareIds, RemovableAndSoftwareAssignedIdsAreIgnored) {
  const testing::TempDirectory root;
  const auto add_interface = [&](const std::string& name, const char* address, const char* type) {
    root.Write("sys/class/net/" + name + "/address", address);
    root.Write("sys/class/net/" + name + "/addr_assign_type", type);
  };
  add_interface("lo", "00:00:00:00:00:00\n", "0\n");
  add_interface("usb0", "02:11:22:33:44:55\n", "0\n");
  add_interface("wlan0", "dc:11:22:33:44:55\n", "3\n");
  root.Write("sys/bus/mmc/devices/mmc0:aaaa/type", "SD\n");
  root.Write("sys/bus/mmc/devices/mmc0:aaaa/cid", "035344534333324780aa\n");
  root.Write("sys/devices/soc0/serial_number", "0\n");
  EXPECT_THAT(ReadHardwareIds(SystemFiles(root.path()), {}), ::testing::IsEmpty());

  add_interface("eth0", "dc:11:22:33:44:56\n", "0\n");
  root.Write("sys/bus/mmc/devices/mmc1:0001/type", "MMC\n");
  root.Write("sys/bus/mmc/devices/mmc1:0001/cid", "150100424a4e42345203\n");
  root.Write("sys/devices/soc0/serial_number", "2947561038\n");
  EXPECT_THAT(
      ReadHardwareIds(SystemFiles(root.path()), {}),
      ::testing::ElementsAre(::testing::StartsWith("chip.soc="),
                             ::testing::StartsWith("chip.emmc="), ::testing::StartsWith("mac.")));
}

TEST(HardwareIds, ContainersOfOneKernelHaveDifferentBootIds) {
  const auto read_boot_id = [](const char* network_namespace) {
    const testing::TempDirectory root;
    root.Write("proc/sys/kernel/random/boot_id", "one-boot\n");
    create_directories(root.path() / "proc/self/ns");
    std::filesystem::create_symlink(network_namespace, root.path() / "proc/self/ns/net");
    return ReadBootId(SystemFiles(root.path()));
  };
  EXPECT_EQ(read_boot_id("net:[1]"), read_boot_id("net:[1]"));
  EXPECT_NE(read_boot_id("net:[1]"), read_boot_id("net:[2]"));
}

}  // namespace
}  // namespace paddock
