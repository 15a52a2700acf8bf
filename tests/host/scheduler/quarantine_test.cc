// Tests which results quarantine a device, and what ends a quarantine.
#include "common/case/plan_error.h"
#include "tests/host/scheduler/scheduler_fixture.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;

class Quarantine : public SchedulerFixture {
 protected:
  void LoseAttempt() { SendResponse(MakePlanError(PlanError::FARM_FAULT, "the device rebooted")); }

  // A task is lost after three lost attempts.
  void LoseTasks(int task_count) {
    for (int i = 0; i < 3 * task_count; ++i) LoseAttempt();
  }

  void SubmitHealthCheck() {
    NewJob job = MakeJob("health", 1);
    job.cases[0].set_probe(true);
    job.project = kHealthProject;
    job.lease = kHealthLease;
    SubmitJob(job);
  }

  Device ReadDevice() {
    return MergeStoredDeviceState(*store_, {MakePhone("phone")}).value().at(0);
  }
};

TEST_F(Quarantine, StartsAtTheThirdFailedTaskAndEndsWhenAProbePasses) {
  SubmitJob(MakeJob("case", 4));
  LoseTasks(2);
  EXPECT_EQ(ReadDevice().state(), Device::READY);
  LoseAttempt();
  EXPECT_EQ(ReadDevice().state(), Device::QUARANTINED);
  EXPECT_THAT(ReadDevice().problem(), HasSubstr("the device rebooted"));
  PublishAndWakeDevices();
  EXPECT_FALSE(GetAgent().is_running());

  SubmitHealthCheck();
  EXPECT_EQ(ListRequestedCases().back(), "health0");
  FinishPlan(Result::FAILED);
  EXPECT_EQ(ReadDevice().state(), Device::QUARANTINED);
  EXPECT_FALSE(GetAgent().is_running());

  SubmitHealthCheck();
  FinishPlan();
  EXPECT_EQ(ReadDevice().state(), Device::READY);
  EXPECT_EQ(ListRequestedCases().back(), "case2");
}

TEST_F(Quarantine, SuccessResetsTheFailureCount) {
  const std::string job_id = SubmitJob(MakeJob("case", 5));
  LoseTasks(2);
  FinishPlan();
  LoseTasks(2);
  EXPECT_EQ(ReadDevice().state(), Device::READY);
  EXPECT_EQ(GetJobState(job_id), Job::DONE);
}

TEST_F(Quarantine, FailedWorkloadsDoNotCount) {
  const std::string job_id = SubmitJob(MakeJob("case", 6));
  for (int i = 0; i < 3; ++i) {
    FinishPlan(Result::FAILED);
    FinishPlan(Result::TIMEOUT);
  }
  EXPECT_EQ(ReadDevice().state(), Device::READY);
  EXPECT_EQ(GetJobState(job_id), Job::DONE);
}

TEST_F(Quarantine, FailedHealthChecksCount) {
  for (const Result::Status status : {Result::FAILED, Result::TIMEOUT, Result::FAILED}) {
    EXPECT_EQ(ReadDevice().state(), Device::READY);
    SubmitHealthCheck();
    FinishPlan(status);
  }
  EXPECT_EQ(ReadDevice().state(), Device::QUARANTINED);
}

}  // namespace
}  // namespace paddock
