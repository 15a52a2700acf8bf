// Tests the cancellation of running and queued tasks.
#include "common/case/plan_error.h"
#include "tests/host/scheduler/scheduler_fixture.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Cancellation : public SchedulerFixture {};

TEST_F(Cancellation, StopsTheRunningPlanOnceAndSkipsQueuedTasks) {
  const std::string job_id = SubmitJob(MakeJob("case", 2));
  RequestCancellation(job_id);
  RequestCancellation(job_id);
  EXPECT_THAT(GetAgent().cancelled_plan_ids(), ElementsAre(GetLastRequest().plan().id()));
  EXPECT_EQ(GetJobState(job_id), Job::RUNNING);

  FinishPlan(Result::CANCELLED);
  EXPECT_EQ(GetJobState(job_id), Job::CANCELLED);
  EXPECT_THAT(ReadResultStatuses(job_id), ElementsAre(Result::CANCELLED, Result::CANCELLED));
  EXPECT_THAT(ListRequestedCases(), ElementsAre("case0"));
  EXPECT_TRUE(scheduler_.is_idle());
}

TEST_F(Cancellation, DoesNotAffectAnotherJob) {
  const std::string running_job_id = SubmitJob(MakeJob("running", 1));
  const std::string queued_job_id = SubmitJob(MakeJob("queued", 1));
  RequestCancellation(queued_job_id);
  EXPECT_EQ(GetJobState(queued_job_id), Job::CANCELLED);
  EXPECT_THAT(GetAgent().cancelled_plan_ids(), IsEmpty());
  FinishPlan();
  EXPECT_THAT(ReadResultStatuses(running_job_id), ElementsAre(Result::OK));
  EXPECT_THAT(ListRequestedCases(), ElementsAre("running0"));
}

TEST_F(Cancellation, DoesNotWaitForADisconnectedDevice) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  DisconnectDevice("phone");
  RequestCancellation(job_id);
  EXPECT_THAT(ReadResultStatuses(job_id), ElementsAre(Result::CANCELLED));
  EXPECT_EQ(GetJobState(job_id), Job::CANCELLED);
}

TEST_F(Cancellation, PreventsTheRetryOfAnInvalidAttempt) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  RequestCancellation(job_id);
  FinishPlan(Result::OK, "phone", {Finding::THROTTLED});
  const Result result = ReadJobResults(job_id).at(0);
  EXPECT_EQ(result.status(), Result::OK);
  EXPECT_FALSE(result.valid());
  EXPECT_THAT(ListRequestedCases(), ElementsAre("case0"));
}

TEST_F(Cancellation, OpenAttemptOfAnEarlierDaemonIsNotStarted) {
  const std::string job_id = AddJob(*store_, MakeJob("case", 1)).value().job();
  const Attempt attempt = DequeueAttempt(*store_, "phone").value().value();
  ASSERT_EQ(CancelJob(*store_, job_id).status(), absl::OkStatus());
  PublishAndWakeDevices();
  EXPECT_THAT(GetAgent().cancelled_plan_ids(), ElementsAre(attempt.GetPlanId()));
  EXPECT_TRUE(GetLastRequest().resume_only());
  SendResponse(MakePlanError(PlanError::FARM_FAULT, "unknown plan"));
  EXPECT_THAT(ReadResultStatuses(job_id), ElementsAre(Result::CANCELLED));
}

}  // namespace
}  // namespace paddock
