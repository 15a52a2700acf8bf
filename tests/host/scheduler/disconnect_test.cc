// Tests reconnection, the reconnect timeout and failover.
#include "common/case/plan_error.h"
#include "host/store/failover.h"
#include "tests/host/scheduler/scheduler_fixture.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Disconnect : public SchedulerFixture {
 protected:
  static constexpr std::chrono::milliseconds kOneMs{1};
};

TEST_F(Disconnect, ReconnectedDeviceResumesAfterTheLastStoredEvent) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  const RunRequest first_request = GetLastRequest();
  EXPECT_FALSE(first_request.resume_only());
  SendStartedEvent();
  DisconnectDevice("phone");
  EXPECT_EQ(activity_tracker_.GetActivities(job_id).at(0).phase(), Activity::WAITING);

  AdvanceTime(kReconnectTimeout - kOneMs);
  ConnectDevice("phone");
  EXPECT_EQ(GetLastRequest().plan().id(), first_request.plan().id());
  EXPECT_EQ(GetLastRequest().after_event(), 1);
  EXPECT_TRUE(GetLastRequest().resume_only());
  FinishPlan();
  const Result result = ReadJobResults(job_id).at(0);
  EXPECT_TRUE(result.valid());
  EXPECT_EQ(result.attempt(), 1);
}

TEST_F(Disconnect, TasksAreLostWhenTheReconnectTimeoutExpires) {
  const std::string job_id = SubmitJob(MakeJob("case", 2));
  DisconnectDevice("phone");
  AdvanceTime(kReconnectTimeout - kOneMs);
  EXPECT_THAT(ReadJobResults(job_id), IsEmpty());

  AdvanceTime(kOneMs);
  ASSERT_THAT(ReadResultStatuses(job_id), ElementsAre(Result::LOST));
  EXPECT_THAT(ReadJobResults(job_id)[0].error(), HasSubstr("did not return within 120 s"));
  EXPECT_TRUE(scheduler_.is_idle());

  // The queued task does not wait for a second timeout.
  EXPECT_TRUE(
      FailOverTasks(*store_, kReconnectTimeout / kOneMs, /*include_other_hosts=*/true).value());
  EXPECT_THAT(ReadResultStatuses(job_id), ElementsAre(Result::LOST, Result::LOST));
  EXPECT_EQ(GetJobState(job_id), Job::DONE);
}

TEST_F(Disconnect, EachDisconnectionRestartsTheTimeout) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  for (int i = 0; i < 2; ++i) {
    DisconnectDevice("phone");
    AdvanceTime(kReconnectTimeout - kOneMs);
    ConnectDevice("phone");
  }
  FinishPlan();
  EXPECT_THAT(ReadResultStatuses(job_id), ElementsAre(Result::OK));
}

TEST_F(Disconnect, TransportIsRestartedEveryFiveSecondsAfterADelay) {
  SubmitJob(MakeJob("case", 1));
  DisconnectDevice("phone");
  EXPECT_EQ(devices_.transport_start_count(), 0);
  AdvanceTime(std::chrono::seconds(1));
  EXPECT_EQ(devices_.transport_start_count(), 1);
  AdvanceTime(std::chrono::seconds(10));
  EXPECT_EQ(devices_.transport_start_count(), 3);
}

TEST_F(Disconnect, PoolTaskFailsOverToAPeerAfterTheTimeout) {
  const std::string job_id = SubmitJob(MakeJob("case", 1, {MakePhone("phone"), MakePhone("peer")}));
  ConnectDevice("peer");
  DisconnectDevice("phone");
  AdvanceTime(kReconnectTimeout - kOneMs);
  PublishAndWakeDevices();
  EXPECT_THAT(ListRequestedCases("peer"), IsEmpty());

  AdvanceTime(kOneMs);
  PublishAndWakeDevices();
  FinishPlan(Result::OK, "peer");
  const Result result = ReadJobResults(job_id).at(0);
  EXPECT_TRUE(result.valid());
  EXPECT_EQ(result.device().id(), "peer");
  ASSERT_EQ(result.attempts_size(), 1);
  EXPECT_EQ(result.attempts(0).status(), Result::LOST);
  // The first device is told to discard the plan if it returns.
  EXPECT_THAT(devices_.GetFinishedPlans("phone"), ElementsAre(GetLastRequest("phone").plan().id()));
}

TEST_F(Disconnect, ExitingAgentIsDisconnectedAndThePlanIsResent) {
  SubmitJob(MakeJob("case", 1));
  const std::string plan_id = GetLastRequest().plan().id();
  SendResponse(MakePlanError(PlanError::STOPPED, "exiting"));
  EXPECT_TRUE(GetAgent().is_closed());
  ConnectDevice("phone");
  EXPECT_EQ(GetLastRequest().plan().id(), plan_id);
}

}  // namespace
}  // namespace paddock
