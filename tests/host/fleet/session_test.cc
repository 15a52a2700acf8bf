// Tests heartbeats, multiple transports and agent replacement. All durations are simulated.
#include "tests/host/fleet/fleet_fixture.h"

namespace paddock::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

using HeartbeatTest = FleetTest;

TEST_F(HeartbeatTest, PingsIdleDeviceEveryThreeSeconds) {
  const FakeDevice& device = AttachReadyDevice("a");
  loop_.AdvanceTime(30s);
  EXPECT_EQ(device.ping_count, 10);
}

TEST_F(HeartbeatTest, DetectsUnresponsiveDeviceAfterIntervalAndTimeout) {
  AttachReadyDevice("a").SetResponsive(false);
  const std::shared_ptr<AgentClient> client = FindClient("a");
  loop_.AdvanceTime(9s - 1ms);
  EXPECT_EQ(GetState("a"), Device::READY);
  loop_.AdvanceTime(1ms);
  EXPECT_EQ(GetState("a"), Device::UNAVAILABLE);
  EXPECT_THAT(GetDevice("a").problem(), HasSubstr("does not respond"));
  EXPECT_TRUE(client->closed());
  EXPECT_EQ(FindClient("a"), nullptr);
  EXPECT_EQ(MeasureDiscovery(), 0s);
}

TEST_F(HeartbeatTest, RecoversWithoutBackoffOrAgentRestart) {
  FakeDevice& device = AttachReadyDevice("a");
  const std::string device_id = GetDevice("a").id();
  device.SetResponsive(false);
  // The last Hello times out at the end of this period, so the retry interval starts then.
  loop_.AdvanceTime(9s + 10 * (AgentClient::kRpcTimeout + 250ms) + AgentClient::kRpcTimeout);
  device.SetResponsive(true);
  EXPECT_EQ(GetState("a"), Device::UNAVAILABLE);
  loop_.AdvanceTime(250ms);
  EXPECT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(GetDevice("a").id(), device_id);
  EXPECT_THAT(device.start_times, SizeIs(1));
}

TEST_F(HeartbeatTest, TransferProgressOverridesHeartbeatTimeout) {
  AttachReadyDevice("a").SetResponsive(false);
  const auto client = std::dynamic_pointer_cast<FakeAgentClient>(FindClient("a"));
  loop_.AdvanceTime(8s);
  client->RecordActivity();
  loop_.AdvanceTime(8s);
  EXPECT_FALSE(client->closed());
  loop_.AdvanceTime(1s);
  EXPECT_TRUE(client->closed());
}

TEST_F(HeartbeatTest, AcknowledgesFinishedPlanOnceAfterRecovery) {
  FakeDevice& device = AttachReadyDevice("a");
  device.SetResponsive(false);
  fleet_.GetFinishedPlans(GetDevice("a").id()).insert("plan-1");
  loop_.AdvanceTime(10s);
  device.SetResponsive(true);
  loop_.RunUntilIdle();
  EXPECT_THAT(device.acknowledged_plan_ids, ElementsAre("plan-1"));
  loop_.AdvanceTime(10s);
  EXPECT_THAT(device.acknowledged_plan_ids, ElementsAre("plan-1"));
}

TEST_F(HeartbeatTest, RestartsKilledAgent) {
  FakeDevice& device = AttachReadyDevice("a");
  device.agent = nullptr;
  loop_.AdvanceTime(3s);
  EXPECT_THAT(device.start_times, SizeIs(2));
  EXPECT_EQ(GetState("a"), Device::READY);
}

TEST_F(HeartbeatTest, FailedStartBacksOffExponentiallyUpToLimit) {
  FakeDevice& device = AttachDevice("a");
  device.start_status = absl::FailedPreconditionError("the disk is full");
  loop_.AdvanceTime(100s);
  std::vector<int64_t> intervals_ms;
  for (size_t index = 1; index < device.start_times.size(); ++index) {
    intervals_ms.push_back((device.start_times[index] - device.start_times[index - 1]) / 1ms);
  }
  EXPECT_THAT(intervals_ms, ElementsAre(250, 500, 1000, 2000, 4000, 8000, 16000, 30000, 30000));
}

TEST_F(HeartbeatTest, StopsWhenDeviceIsDetached) {
  const FakeDevice& device = AttachReadyDevice("a");
  const std::shared_ptr<AgentClient> client = FindClient("a");
  const int connect_count = device.connect_count;
  RemoveTransport("a");
  EXPECT_TRUE(client->closed());
  loop_.AdvanceTime(1min);
  EXPECT_THAT(ListDevices(), IsEmpty());
  EXPECT_EQ(device.ping_count, 0);
  EXPECT_EQ(device.connect_count, connect_count);
}

using TransportTest = FleetTest;

TEST_F(TransportTest, TwoTransportsShareOneDeviceIdAndAgent) {
  FakeDevice& device = AttachReadyDevice("usb");
  AddTransport(device, "wifi:5555");
  const Fleet::DeviceSnapshot snapshot = WaitForDiscovery();
  EXPECT_EQ(GetState("usb"), Device::READY);
  EXPECT_EQ(GetState("wifi:5555"), Device::READY);
  EXPECT_EQ(GetDevice("usb").id(), GetDevice("wifi:5555").id());
  EXPECT_THAT(device.start_times, SizeIs(1));
  EXPECT_THAT(ChooseDevices({Selector()}, snapshot.devices, "").value().chosen, SizeIs(1));
}

TEST_F(TransportTest, FailsOverToRemainingTransport) {
  AddTransport(AttachReadyDevice("usb"), "wifi:5555");
  loop_.RunUntilIdle();
  const Device target = GetDevice("usb");
  EXPECT_EQ(fleet_.FindConnection(target).value_or(Connection()).device.serial(), "usb");
  RemoveTransport("usb");
  EXPECT_EQ(fleet_.FindConnection(target).value_or(Connection()).device.serial(), "wifi:5555");
  RemoveTransport("wifi:5555");
  EXPECT_FALSE(fleet_.FindConnection(target).has_value());
}

TEST_F(TransportTest, CleanRejectsDeviceWithTwoTransports) {
  FakeDevice& device = AttachReadyDevice("usb");
  AddTransport(device, "wifi:5555");
  loop_.RunUntilIdle();
  EXPECT_THAT(GetMessage(loop_.RunTask(fleet_.Clean(GetDevice("usb")))),
              HasSubstr("has 2 attachments"));
  EXPECT_EQ(device.quit_count, 0);
}

TEST_F(TransportTest, DevicesWithEqualSerialsRemainDistinct) {
  AttachDevice("0123456789ABCDEF");
  AttachDevice("0123456789ABCDEF");
  const std::vector<Device> devices = WaitForDiscovery().devices;
  ASSERT_THAT(devices, SizeIs(2));
  EXPECT_NE(devices[0].id(), devices[1].id());
  for (const Device& device : devices) {
    EXPECT_EQ(fleet_.FindConnection(device).value_or(Connection()).device.id(), device.id());
  }
}

class AgentReplacementTest : public FleetTest {
 protected:
  FakeDevice& AttachDeviceWithAgent(const FakeAgent& agent) {
    FakeDevice& device = AttachDevice("a");
    device.agent = std::make_shared<FakeAgent>(agent);
    loop_.RunUntilIdle();
    return device;
  }
};

TEST_F(AgentReplacementTest, ReusesAgentOfSameBuild) {
  EXPECT_THAT(AttachDeviceWithAgent({}).start_times, IsEmpty());
  EXPECT_EQ(GetState("a"), Device::READY);
}

TEST_F(AgentReplacementTest, ReplacesIdleAgentOfOtherBuild) {
  const FakeDevice& device = AttachDeviceWithAgent({.program_sha256 = "other"});
  ASSERT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(device.agent->program_sha256, kExpectedAgentSha256);
  EXPECT_EQ(device.forced_push_count, 0);
}

TEST_F(AgentReplacementTest, ReusesBusyAgentWithSameProtocol) {
  const FakeDevice& device = AttachDeviceWithAgent({.program_sha256 = "other", .is_busy = true});
  ASSERT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(device.agent->program_sha256, "other");
}

TEST_F(AgentReplacementTest, ReplacesAgentWithOtherProtocolOnceIdle) {
  const FakeDevice& device = AttachDeviceWithAgent(
      {.program_sha256 = "other", .protocol = kAgentProtocol + 1, .is_busy = true});
  loop_.AdvanceTime(1min);
  ASSERT_EQ(GetState("a"), Device::UNAVAILABLE);
  EXPECT_THAT(GetDevice("a").problem(), HasSubstr("another version of Paddock"));
  device.agent->is_busy = false;
  loop_.AdvanceTime(30s);
  ASSERT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(device.agent->protocol, kAgentProtocol);
}

TEST_F(AgentReplacementTest, AcceptsReplacementByAnotherDaemon) {
  FakeDevice& device = AttachReadyDevice("a");
  const std::shared_ptr<AgentClient> old_client = FindClient("a");
  device.agent = std::make_shared<FakeAgent>(FakeAgent{.program_sha256 = "other"});
  loop_.AdvanceTime(1min);
  EXPECT_TRUE(old_client->closed());
  EXPECT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(device.quit_count, 0);
}

TEST_F(AgentReplacementTest, PushesCorruptBinaryAgain) {
  FakeDevice& device = AttachDevice("a");
  device.installed_sha256 = "corrupt";
  loop_.RunUntilIdle();
  ASSERT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(device.forced_push_count, 1);
  EXPECT_EQ(device.agent->program_sha256, kExpectedAgentSha256);
}

TEST_F(AgentReplacementTest, DeviceIdSurvivesNewSeed) {
  FakeDevice& device = AttachReadyDevice("a");
  const std::string device_id = GetDevice("a").id();
  device.agent = nullptr;
  device.seed_id = "new-seed";
  loop_.AdvanceTime(3s);
  EXPECT_THAT(device.start_times, SizeIs(2));
  EXPECT_EQ(GetState("a"), Device::READY);
  EXPECT_EQ(GetDevice("a").id(), device_id);
}

}  // namespace
}  // namespace paddock::testing
