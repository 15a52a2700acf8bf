// Tests which devices a request waits for, and for how long. All durations are simulated.
#include "tests/host/fleet/fleet_fixture.h"

namespace paddock::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using DiscoveryTest = FleetTest;

TEST_F(DiscoveryTest, WaitsUntilAllDevicesAreReady) {
  AttachDevice("a").start_duration = 1s;
  AttachDevice("b").start_duration = 3s;
  EXPECT_EQ(MeasureDiscovery(), 3s);
  EXPECT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(GetState("b"), Device::READY);
}

TEST_F(DiscoveryTest, TimesOutIfNoDeviceBecomesReady) {
  AttachDevice("a").start_duration = 10min;
  EXPECT_EQ(MeasureDiscovery(), 25s);
  EXPECT_EQ(GetState("a"), Device::STARTING);
}

TEST_F(DiscoveryTest, EachReadyDeviceRestartsIdleTimeout) {
  AttachDevice("a").start_duration = 1s;
  AttachDevice("b").start_duration = 4s;
  AttachDevice("c").start_duration = 10min;
  EXPECT_EQ(MeasureDiscovery(), 4s + 5s);
  EXPECT_EQ(GetState("c"), Device::STARTING);
}

TEST_F(DiscoveryTest, IdleTimeoutDoesNotExtendTotalTimeout) {
  AttachDevice("a").start_duration = 23s;
  AttachDevice("b").start_duration = 26s;
  EXPECT_EQ(MeasureDiscovery(), 25s);
}

TEST_F(DiscoveryTest, IdleTimeoutDoesNotApplyToNamedDevices) {
  AttachDevice("a").start_duration = 1s;
  AttachDevice("b").start_duration = 20s;
  EXPECT_EQ(MeasureDiscovery({"a", "b"}), 20s);
}

TEST_F(DiscoveryTest, SerialDoesNotWaitForOtherDevices) {
  AttachDevice("a").start_duration = 1s;
  AttachDevice("b").start_duration = 20s;
  EXPECT_EQ(MeasureDiscovery({"a"}), 1s);
}

TEST_F(DiscoveryTest, ConditionWaitsForDeviceWithUnknownAttributes) {
  AttachDevice("a").start_duration = 2s;
  EXPECT_EQ(MeasureDiscovery({"soc=SM8550"}), 2s);
}

TEST_F(DiscoveryTest, WaitsForAdbDeviceList) {
  provider_->has_device_list = false;
  provider_->adb_problem = "no adb server";
  EXPECT_EQ(MeasureDiscovery(), 25s);
  EXPECT_EQ(provider_->server_request_count, 1);
  provider_->has_device_list = true;
  EXPECT_EQ(MeasureDiscovery(), 0s);
  EXPECT_EQ(WaitForDiscovery().adb_problem, "no adb server");
}

TEST_F(DiscoveryTest, LocalDeviceDoesNotNeedAdb) {
  provider_->has_device_list = false;
  provider_->adb_problem = "no adb server";
  EXPECT_EQ(MeasureDiscovery({"local"}), 0s);
  EXPECT_EQ(GetState("local"), Device::READY);
  EXPECT_EQ(WaitForDiscovery({"local"}).adb_problem, "");
  EXPECT_EQ(provider_->server_request_count, 0);
}

TEST_F(DiscoveryTest, WaitsForOfflineDeviceOnlyIfItIsNew) {
  AttachDevice("a", "offline");
  EXPECT_EQ(MeasureDiscovery(), 1s);
  EXPECT_EQ(MeasureDiscovery(), 0s);
}

TEST_F(DiscoveryTest, UnauthorizedDeviceIsNotAccessedUntilAuthorized) {
  const FakeDevice& device = AttachDevice("a", "unauthorized");
  EXPECT_EQ(MeasureDiscovery(), 0s);
  EXPECT_EQ(GetState("a"), Device::UNAUTHORIZED);
  EXPECT_EQ(device.connect_count, 0);
  SetAdbState("a", "device");
  WaitForDiscovery();
  EXPECT_EQ(GetState("a"), Device::READY);
}

TEST_F(DiscoveryTest, RefreshesDescriptionOfReadyDevice) {
  AttachReadyDevice("a").os = "Android 17";
  EXPECT_EQ(WaitForDiscovery().devices.at(0).os(), "Android 17");
}

TEST_F(DiscoveryTest, UsesCachedDescriptionAfterRefreshTimeout) {
  AttachReadyDevice("a").SetResponsive(false);
  EXPECT_EQ(MeasureDiscovery(), 300ms);
  EXPECT_EQ(GetState("a"), Device::READY);
}

TEST_F(DiscoveryTest, RetriesFailedDeviceImmediately) {
  FakeDevice& device = AttachDevice("a");
  device.start_status = absl::FailedPreconditionError("the disk is full");
  loop_.AdvanceTime(1min);
  EXPECT_EQ(GetDevice("a").problem(), "the disk is full");
  device.start_status = absl::OkStatus();
  EXPECT_EQ(MeasureDiscovery(), 0s);
  EXPECT_EQ(GetState("a"), Device::READY);
}

TEST_F(DiscoveryTest, ReinstallsAgentOfCleanedDevice) {
  const FakeDevice& device = AttachReadyDevice("a");
  EXPECT_EQ(loop_.RunTask(fleet_.Clean(GetDevice("a"))), absl::OkStatus());
  loop_.AdvanceTime(1min);
  EXPECT_EQ(device.removal_count, 1);
  EXPECT_EQ(device.agent, nullptr);
  EXPECT_EQ(GetState("a"), Device::OFFLINE);
  WaitForDiscovery({"a"});
  EXPECT_EQ(GetState("a"), Device::READY);
}

class ExclusionTest : public FleetTest {
 protected:
  ExclusionTest() : FleetTest({.exclude = {"excluded"}, .allows_local_device = false}) {}
};

TEST_F(ExclusionTest, ExcludedDeviceIsListedButNeverAccessed) {
  const FakeDevice& device = AttachDevice("excluded", "offline");
  AttachReadyDevice("a");
  SetAdbState("excluded", "device");
  EXPECT_EQ(MeasureDiscovery(), 0s);
  EXPECT_EQ(MeasureDiscovery({"excluded"}), 0s);
  EXPECT_THAT(GetMessage(loop_.RunTask(fleet_.Clean(GetDevice("excluded")))),
              HasSubstr("configuration excludes"));
  loop_.AdvanceTime(1min);
  EXPECT_EQ(GetState("excluded"), Device::EXCLUDED);
  EXPECT_EQ(device.connect_count, 0);
  EXPECT_EQ(device.removal_count, 0);
}

TEST_F(ExclusionTest, DisallowedLocalDeviceIsNeverStarted) {
  EXPECT_THAT(WaitForDiscovery({"local"}).devices, IsEmpty());
  EXPECT_EQ(provider_->local_device.connect_count, 0);
}

class TcpDeviceTest : public FleetTest {
 protected:
  TcpDeviceTest() : FleetTest({.connect = {"board:5555"}}) {}
};

TEST_F(TcpDeviceTest, ReconnectsOnlyIfAbsentOrOffline) {
  loop_.AdvanceTime(1s);
  EXPECT_THAT(std::exchange(provider_->tcp_requests, {}), ElementsAre("connect board:5555"));
  AttachReadyDevice("board:5555");
  loop_.AdvanceTime(10s);
  EXPECT_THAT(provider_->tcp_requests, IsEmpty());
  SetAdbState("board:5555", "offline");
  loop_.AdvanceTime(1s);
  EXPECT_THAT(provider_->tcp_requests, ElementsAre("disconnect board:5555", "connect board:5555"));
}

}  // namespace
}  // namespace paddock::testing
