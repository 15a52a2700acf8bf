#include "host/store/device_ids.h"

#include "tests/host/store/fixture.h"

namespace paddock {
namespace {

class DeviceIds : public StoreFixture {
 protected:
  // All have one model and one serial number. `address` is a USB path or "HOST:PORT".
  static IdentityEvidence MakeEvidence(const std::string& seed_id, const std::string& boot_id,
                                       const std::string& address,
                                       HardwareIds hardware_ids = {{"serial", "same"}}) {
    const std::string line =
        address.contains(':') ? address + " device" : "X device usb:" + address;
    return {.seed_id = seed_id,
            .model = "Pixel",
            .boot_id = boot_id,
            .hardware_ids = std::move(hardware_ids),
            .address = GetDeviceAddress(ParseDeviceList(line + " transport_id:1").at(0))};
  }
  std::string ResolveId(IdentityEvidence evidence, std::set<std::string> connected_ids = {}) {
    evidence.connected_device_ids = std::move(connected_ids);
    return ResolveDeviceId(*store_, evidence).value();
  }
  void AddFormat1Device(const std::string& id) {
    ASSERT_TRUE(MarkPresent(*store_, MakePhone(id)).ok());
    ASSERT_TRUE(store_->Execute("UPDATE devices SET has_format_1_id = 1 WHERE id = $1", {id}).ok());
  }
};
ON_BOTH_DATABASES(DeviceIds);

TEST(DeviceAddress, IsTheUsbPathOfEitherAdbBackend) {
  for (const char* line : {"X device usb:1-2.3 model:A-1", "X device 1-2.3 model:A-1"}) {
    EXPECT_EQ(GetDeviceAddress(ParseDeviceList(line).at(0)).text, "usb:1-2.3");
  }
  EXPECT_EQ(GetDeviceAddress({.serial = "emulator-5554"}).kind, DeviceAddress::Kind::kPort);
}

TEST_P(DeviceIds, SeedOrBootIdMatchesAtAnyAddressOnAnyHost) {
  EXPECT_EQ(ResolveId(MakeEvidence("a1", "boot1", "1-1")), "a1");
  ASSERT_TRUE(
      MarkPresent(*store_, MakePhone("a1")).ok());  // The first host has not detected the move.
  store_ = OpenStoreAsHost("there");
  EXPECT_EQ(ResolveId(MakeEvidence("a2", "boot1", "1-2")), "a1");
  ReopenStore();
  EXPECT_EQ(ResolveId(MakeEvidence("a2", "boot2", "1-3")), "a1");
}

TEST_P(DeviceIds, RootSeedAndShellSeedAlternate) {
  const HardwareIds placeholder = {{"serial", "placeholder"}};
  IdentityEvidence root = MakeEvidence("root", "boot1", "1-1", placeholder);
  root.is_root = true;
  EXPECT_EQ(ResolveId(root), "root");
  EXPECT_EQ(ResolveId(MakeEvidence("shell", "boot1", "1-1", placeholder)), "root");
  root.boot_id = "boot2";
  EXPECT_EQ(ResolveId(root), "root");
  EXPECT_EQ(ResolveId(MakeEvidence("shell", "boot3", "1-1", placeholder)), "root");
}

TEST_P(DeviceIds, FactoryResetMatchesOnlyAtTheLastAddress) {
  ResolveId(MakeEvidence("a1", "boot1", "1-1"));
  EXPECT_EQ(ResolveId(MakeEvidence("a2", "boot2", "1-1")), "a1");
  ResolveId(MakeEvidence("a2", "boot2", "1-2"));
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot3", "1-1")), "b1");
  store_ = OpenStoreAsHost("there");
  EXPECT_EQ(ResolveId(MakeEvidence("c1", "boot4", "1-2")), "c1");
}

TEST_P(DeviceIds, FactoryResetMatchesAtEitherOfTwoConcurrentAddresses) {
  ResolveId(MakeEvidence("a1", "boot1", "1-1"));
  IdentityEvidence wifi = MakeEvidence("a1", "boot1", "phone:5555");
  wifi.other_addresses = {"usb:1-1"};
  ResolveId(wifi);
  EXPECT_EQ(ResolveId(MakeEvidence("a2", "boot2", "1-1")), "a1");
}

TEST_P(DeviceIds, UsbPortMatchesOnlyWhileAllPeersAreConnected) {
  ResolveId(MakeEvidence("a1", "boot1", "1-1"));
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot2", "1-2")), "b1");
  EXPECT_EQ(ResolveId(MakeEvidence("a2", "boot3", "1-1"), {"b1"}), "a1");
  EXPECT_EQ(ResolveId(MakeEvidence("a3", "boot4", "1-1")), "a3");
}

TEST_P(DeviceIds, AddressUsedByTwoPeersMatchesNeither) {
  ResolveId(MakeEvidence("a1", "boot1", "x:1"));
  ResolveId(MakeEvidence("b1", "boot2", "y:1"));
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot2", "x:1")), "b1");
  EXPECT_EQ(ResolveId(MakeEvidence("c1", "boot3", "x:1")), "c1");
}

TEST_P(DeviceIds, PlaceholderSerialNeedsAMacAddress) {
  HardwareIds ids = {{"serial", "placeholder"}};
  ResolveId(MakeEvidence("a1", "boot1", "x:1", ids));
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot2", "x:1", ids)), "b1");
  ids["mac.eth0"] = "one";
  ResolveId(MakeEvidence("c1", "boot3", "1-1", ids));
  EXPECT_EQ(ResolveId(MakeEvidence("c2", "boot4", "1-1", ids)), "c1");
  ids["mac.eth0"] = "two";
  EXPECT_EQ(ResolveId(MakeEvidence("d1", "boot5", "1-1", ids)), "d1");
}

TEST_P(DeviceIds, UsbPortDoesNotMatchWithoutASerial) {
  ResolveId(MakeEvidence("a1", "boot1", "1-1", {}));
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot2", "1-1", {})), "b1");
}

TEST_P(DeviceIds, ChipSerialOverridesAddressAndClonedSeed) {
  ResolveId(MakeEvidence("a1", "boot1", "x:1", {{"chip.soc", "a"}}));
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot2", "x:1", {{"chip.soc", "b"}})), "b1");
  EXPECT_EQ(ResolveId(MakeEvidence("b2", "boot3", "y:1", {{"chip.soc", "b"}})), "b1");
  const std::string clone_id = ResolveId(MakeEvidence("b2", "boot4", "z:1", {{"chip.soc", "c"}}));
  EXPECT_NE(clone_id, "b1");
  EXPECT_EQ(ResolveId(MakeEvidence("b2", "boot5", "w:1", {{"chip.soc", "c"}})), clone_id);
}

TEST_P(DeviceIds, ConnectedDeviceDoesNotMatchItsSnapshotClone) {
  ResolveId(MakeEvidence("a1", "boot1", "x:1"));
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot1", "y:1"), {"a1"}), "b1");
  const HardwareIds emulator_ids = {{"serial", "placeholder"}};
  ResolveId(MakeEvidence("c1", "boot2", "z:1", emulator_ids));
  ASSERT_TRUE(MarkPresent(*store_, MakePhone("c1")).ok());
  store_ = OpenStoreAsHost("there");
  EXPECT_EQ(ResolveId(MakeEvidence("d1", "boot2", "z:1", emulator_ids)), "d1");
}

TEST_P(DeviceIds, ReturningSeedReclaimsItsId) {
  ResolveId(MakeEvidence("a1", "boot1", "x:1"));
  ASSERT_EQ(ResolveId(MakeEvidence("b1", "boot2", "x:1")), "a1");
  EXPECT_EQ(ResolveId(MakeEvidence("a1", "boot3", "y:1")), "a1");
  EXPECT_EQ(ResolveId(MakeEvidence("b1", "boot2", "x:1")), "b1");
}

TEST_P(DeviceIds, EachHostHasItsOwnLocalDevice) {
  const auto resolve_local_id = [&](const char* seed_id, const char* boot_id) {
    IdentityEvidence evidence = MakeEvidence(seed_id, boot_id, "1-1", {});
    evidence.address = {DeviceAddress::Kind::kLocal, "local"};
    return ResolveId(evidence);
  };
  resolve_local_id("a1", "boot1");
  EXPECT_EQ(resolve_local_id("a2", "boot2"), "a1");
  store_ = OpenStoreAsHost("there");
  EXPECT_EQ(resolve_local_id("b1", "boot2"), "b1");
}

TEST_P(DeviceIds, Format1SeedOverridesAnAddressMatch) {
  AddFormat1Device("old");
  ResolveId(MakeEvidence("a1", "boot1", "x:1"));
  EXPECT_EQ(ResolveId(MakeEvidence("old", "boot2", "x:1")), "old");
  EXPECT_EQ(ResolveId(MakeEvidence("a1", "boot3", "y:1")), "a1");
}

TEST_P(DeviceIds, Format1IdReplacesANewerIdOfTheSameBoot) {
  AddFormat1Device("old");
  AddFormat1Device("old-root");
  ResolveId(MakeEvidence("a1", "boot1", "x:1"));
  EXPECT_EQ(ResolveId(MakeEvidence("old", "boot1", "x:1")), "old");
  EXPECT_EQ(ResolveId(MakeEvidence("old-root", "boot1", "x:1")), "old");
  EXPECT_EQ(ResolveId(MakeEvidence("a2", "boot2", "x:1")), "old");
}

}  // namespace
}  // namespace paddock
