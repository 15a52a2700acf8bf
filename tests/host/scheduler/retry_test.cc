// Tests which attempts the scheduler retries or resumes.
#include "common/case/plan_error.h"
#include "common/case/validation.h"
#include "tests/host/scheduler/scheduler_fixture.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Retry : public SchedulerFixture {
 protected:
  void FinishThrottledPlan() { FinishPlan(Result::OK, "phone", {Finding::THROTTLED}); }
};

TEST_F(Retry, InvalidAttemptIsRetriedBeforeTheNextCase) {
  const std::string job_id = SubmitJob(MakeJob("case", 2));
  const std::string first_plan_id = GetLastRequest().plan().id();
  FinishThrottledPlan();
  EXPECT_THAT(ReadJobResults(job_id), IsEmpty());
  EXPECT_NE(GetLastRequest().plan().id(), first_plan_id);
  FinishPlan();
  EXPECT_THAT(ListRequestedCases(), ElementsAre("case0", "case0", "case1"));

  const Result result = ReadJobResults(job_id).at(0);
  EXPECT_TRUE(result.valid());
  EXPECT_EQ(result.attempt(), 2);
  EXPECT_THAT(result.findings(), IsEmpty());
  ASSERT_EQ(result.attempts_size(), 1);
  EXPECT_FALSE(result.attempts(0).valid());
}

TEST_F(Retry, ResultIsInvalidAfterTheLastRetry) {
  for (const std::optional<uint32_t> retries :
       std::vector<std::optional<uint32_t>>{std::nullopt, 0, 4}) {
    NewJob job = MakeJob("case", 1);
    if (retries) job.cases[0].set_retries(*retries);
    const std::string job_id = SubmitJob(job);
    const uint32_t expected_attempt_count = 1 + retries.value_or(kDefaultRetries);
    for (uint32_t i = 0; i < expected_attempt_count; ++i) FinishThrottledPlan();
    const Result result = ReadJobResults(job_id).at(0);
    EXPECT_FALSE(result.valid());
    EXPECT_EQ(result.attempt(), expected_attempt_count);
  }
}

TEST_F(Retry, InvalidCommandIsNotRetried) {
  NewJob job = MakeJob("case", 1);
  job.cases[0].add_command("true");
  const std::string job_id = SubmitJob(job);
  FinishThrottledPlan();
  EXPECT_FALSE(ReadJobResults(job_id).at(0).valid());
  EXPECT_THAT(ListRequestedCases(), ElementsAre("case0"));
}

TEST_F(Retry, RejectedCaseFailsWithoutRetry) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  SendResponse(MakePlanError(PlanError::CASE_REJECTED, "unknown accelerator"));
  const Result result = ReadJobResults(job_id).at(0);
  EXPECT_EQ(result.status(), Result::FAILED);
  EXPECT_EQ(result.error(), "unknown accelerator");
  EXPECT_EQ(result.attempt(), 1);
}

TEST_F(Retry, CaseIsLostAfterThreeFarmFaults) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  SendResponse(MakePlanError(PlanError::FARM_FAULT, "unknown plan"));
  SendResponse(absl::DeadlineExceededError("no response"));
  SendResponse(absl::InternalError("agent fault"));
  const Result result = ReadJobResults(job_id).at(0);
  EXPECT_EQ(result.status(), Result::LOST);
  EXPECT_EQ(result.attempt(), 3);
}

TEST_F(Retry, BusyDeviceIsRequestedAgainForSixHours) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  const std::string plan_id = GetLastRequest().plan().id();
  AdvanceTime(std::chrono::hours(6) - std::chrono::seconds(1));
  for (int i = 0; i < 20; ++i) SendResponse(MakePlanError(PlanError::DEVICE_BUSY, "busy"));
  EXPECT_EQ(GetLastRequest().plan().id(), plan_id);
  EXPECT_EQ(activity_tracker_.GetActivities(job_id).at(0).phase(), Activity::WAITING);

  AdvanceTime(std::chrono::seconds(1));
  SendResponse(MakePlanError(PlanError::DEVICE_BUSY, "busy"));
  FinishPlan();
  EXPECT_EQ(ReadJobResults(job_id).at(0).attempts().at(0).status(), Result::LOST);
}

TEST_F(Retry, AttemptIsLostAfterTenCallsWithoutProgress) {
  SubmitJob(MakeJob("case", 1));
  const std::string plan_id = GetLastRequest().plan().id();
  for (int i = 0; i < 9; ++i) SendResponse(MakePlanError(PlanError::CONNECTION_LOST, "reset"));
  SendStartedEvent();  // Resets the count.
  for (int i = 0; i < 10; ++i) SendResponse(MakePlanError(PlanError::CONNECTION_LOST, "reset"));
  EXPECT_EQ(GetLastRequest().plan().id(), plan_id);
  SendResponse(MakePlanError(PlanError::CONNECTION_LOST, "reset"));
  EXPECT_NE(GetLastRequest().plan().id(), plan_id);
}

TEST_F(Retry, StoreFailureResumesThePlanWithoutAcknowledgingIt) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  const std::string plan_id = GetLastRequest().plan().id();
  ASSERT_EQ(store_->Execute("CREATE TRIGGER reject_events BEFORE INSERT ON events BEGIN SELECT "
                            "RAISE(ABORT, 'injected fault'); END"),
            absl::OkStatus());
  FinishPlan();
  EXPECT_THAT(ReadJobResults(job_id), IsEmpty());

  ASSERT_EQ(store_->Execute("DROP TRIGGER reject_events"), absl::OkStatus());
  AdvanceTime(std::chrono::seconds(1));
  EXPECT_EQ(GetLastRequest().plan().id(), plan_id);
  EXPECT_THAT(GetLastRequest().stored_plans(), IsEmpty());
  FinishPlan();
  EXPECT_THAT(ReadResultStatuses(job_id), ElementsAre(Result::OK));
}

TEST_F(Retry, ReplacedAttemptIsAcknowledgedAndItsResultDiscarded) {
  const std::string job_id = SubmitJob(MakeJob("case", 1));
  const Attempt attempt = DequeueAttempt(*store_, "phone").value().value();
  ASSERT_EQ(ReplaceAttempt(*store_, attempt.key, Result()), absl::OkStatus());
  FinishPlan();
  EXPECT_THAT(ReadJobResults(job_id), IsEmpty());

  AdvanceTime(std::chrono::seconds(1));
  EXPECT_THAT(GetLastRequest().stored_plans(), ElementsAre(attempt.GetPlanId()));
  FinishPlan();
  EXPECT_EQ(ReadJobResults(job_id).at(0).attempt(), 2);
}

}  // namespace
}  // namespace paddock
