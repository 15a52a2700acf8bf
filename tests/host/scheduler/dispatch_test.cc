// Tests the order in which the scheduler starts tasks.
#include "tests/host/scheduler/scheduler_fixture.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Dispatch : public SchedulerFixture {};

TEST_F(Dispatch, RunsOneCaseAtATimeInRoundOrder) {
  NewJob job = MakeJob("case", 2);
  job.rounds = 2;
  const std::string job_id = SubmitJob(job);
  PublishAndWakeDevices();
  EXPECT_THAT(ListRequestedCases(), ElementsAre("case0"));
  EXPECT_FALSE(scheduler_.is_idle());

  for (int i = 0; i < 3; ++i) FinishPlan();
  EXPECT_EQ(activity_tracker_.finished_job_count(), 0);
  FinishPlan();
  EXPECT_THAT(ListRequestedCases(), ElementsAre("case0", "case1", "case0", "case1"));
  EXPECT_EQ(GetJobState(job_id), Job::DONE);
  EXPECT_EQ(GetJob(*store_, job_id).value().valid_count(), 4);
  EXPECT_EQ(activity_tracker_.finished_job_count(), 1);
  EXPECT_TRUE(scheduler_.is_idle());
}

TEST_F(Dispatch, HigherPriorityJobRunsAfterTheCurrentCase) {
  SubmitJob(MakeJob("normal", 2));
  for (const auto& [name, priority] : {std::pair("low", -5), std::pair("high", 5)}) {
    NewJob job = MakeJob(name, 1);
    job.priority = priority;
    SubmitJob(job);
  }
  for (int i = 0; i < 4; ++i) FinishPlan();
  EXPECT_THAT(ListRequestedCases(), ElementsAre("normal0", "high0", "normal1", "low0"));
  EXPECT_THAT(GetAgent().cancelled_plan_ids(), IsEmpty());
}

TEST_F(Dispatch, UserWithTheLeastDeviceTimeRunsNext) {
  for (const char* user : {"slow", "fast"}) {
    NewJob job = MakeJob(user, 3);
    job.user = user;
    SubmitJob(job);
  }
  // The first case is not accounted, because no other user was waiting when it started.
  for (const int duration_minutes : {1, 10, 100, 10, 10, 100}) {
    AdvanceTime(std::chrono::minutes(duration_minutes));
    FinishPlan();
  }
  EXPECT_THAT(ListRequestedCases(),
              ElementsAre("slow0", "fast0", "slow1", "fast1", "fast2", "slow2"));
}

TEST_F(Dispatch, PoolTaskGoesToTheFirstIdleConnectedDevice) {
  const std::string job_id = SubmitJob(MakeJob("case", 3, {MakePhone("peer"), MakePhone("phone")}));
  EXPECT_THAT(ListRequestedCases("phone"), ElementsAre("case0"));
  ConnectDevice("peer");
  FinishPlan(Result::OK, "peer");
  FinishPlan(Result::OK, "peer");
  FinishPlan(Result::OK, "phone");
  EXPECT_THAT(ListRequestedCases("peer"), ElementsAre("case1", "case2"));
  EXPECT_THAT(ListRequestedCases("phone"), ElementsAre("case0"));
  EXPECT_EQ(GetJobState(job_id), Job::DONE);
}

TEST_F(Dispatch, NextRequestAcknowledgesTheStoredPlan) {
  SubmitJob(MakeJob("case", 2));
  const std::string first_plan_id = GetLastRequest().plan().id();
  EXPECT_THAT(GetLastRequest().stored_plans(), IsEmpty());
  FinishPlan();
  EXPECT_THAT(GetLastRequest().stored_plans(), ElementsAre(first_plan_id));
}

}  // namespace
}  // namespace paddock
