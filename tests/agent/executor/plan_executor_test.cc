#include "agent/executor/plan_executor.h"

#include <gmock/gmock.h>

#include <array>
#include <future>

#include "agent/executor/result_status.h"
#include "common/case/plan_error.h"
#include "tests/agent/executor/fake_agent_clock.h"
#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr int64_t kAdmissionTimeoutNs = kNsPerS;
constexpr int64_t kIdleTimeoutNs = 100 * kNsPerS;

Plan MakePlan(const std::string& id) {
  Plan plan;
  plan.set_id(id);
  plan.mutable_case_()->add_command("true");
  return plan;
}

Event MakeLaunchedEvent() {
  Event event;
  event.mutable_launched();
  return event;
}

EventBatch ReadAllEvents(const Spool& spool) {
  Spool::Cursor cursor;
  return spool.Read(&cursor);
}

Event::Ended WaitForEnded(Spool& spool) {
  spool.WaitForEnd(testing::kHangTimeout);
  const EventBatch batch = ReadAllEvents(spool);
  EXPECT_TRUE(spool.ended());
  return batch.events().empty() ? Event::Ended() : batch.events().rbegin()->ended();
}

class PlanExecutorTest : public ::testing::Test {
 protected:
  PlanExecutorTest() { RestartExecutor(); }

  void RestartExecutor() {
    executor_.reset();
    executor_.emplace(PlanExecutor::Dependencies{
        .root = root_.path(),
        .cache = &cache_,
        .clock = &clock_,
        .execute_plan = std::bind_front(&PlanExecutorTest::ExecuteFakePlan, this),
        .terminate_processes = [this](const std::string& id) { terminated_ids_.push_back(id); },
        .restore_settings = [this] { ++restore_count_; },
        .poll_battery = [this] { ++battery_poll_count_; }});
  }

  // Throws, and so fails the test, if the plan is rejected.
  std::shared_ptr<Spool> StartPlan(const Plan& plan) {
    return executor_->StartOrResumePlan(plan, /*resume_only=*/false).value().spool;
  }
  std::shared_ptr<Spool> ResumePlan(const std::string& id) {
    return executor_->StartOrResumePlan(MakePlan(id), /*resume_only=*/true).value().spool;
  }
  // These return nullopt if the plan is accepted.
  std::optional<PlanError::Cause> GetStartError(const std::string& id, bool resume_only = false) {
    const absl::Status status = executor_->StartOrResumePlan(MakePlan(id), resume_only).status();
    return status.ok() ? std::nullopt : std::optional(GetPlanErrorCause(status));
  }
  std::optional<PlanError::Cause> GetResumeError(const std::string& id) {
    return GetStartError(id, /*resume_only=*/true);
  }

  // Unblocks the running plan, whose spool is `spool`.
  Event::Ended FinishPlan(Spool& spool) {
    finish_wakeup_.Signal();
    return WaitForEnded(spool);
  }

  std::filesystem::path GetSpoolPath(const std::string& id) const {
    return root_.path() / "plans" / id;
  }

  const testing::TempDirectory root_;
  FileCache cache_{root_.path() / "cache"};
  testing::FakeAgentClock clock_;
  Wakeup finish_wakeup_;
  std::vector<std::string> executed_ids_;  // read only while no plan is running
  std::vector<std::string> terminated_ids_;
  std::atomic<int> restore_count_ = 0;
  std::atomic<int> battery_poll_count_ = 0;
  std::optional<PlanExecutor> executor_;

 private:
  // Emits one event, then blocks until FinishPlan or a stop request.
  Event ExecuteFakePlan(const Plan& plan, Spool* spool, StopSignal* stop) {
    executed_ids_.push_back(plan.id());
    spool->Append(MakeLaunchedEvent());
    std::array<pollfd, 2> poll_fds = {{{finish_wakeup_.fd(), POLLIN}, {stop->fd(), POLLIN}}};
    EXPECT_GT(poll(poll_fds.data(), poll_fds.size(), testing::kHangTimeout.count()), 0);
    finish_wakeup_.Clear();
    const absl::Status status = stop->Check();
    Event end;
    end.mutable_ended()->set_status(GetResultStatus(plan.case_(), status));
    end.mutable_ended()->set_error(GetMessage(status));
    return end;
  }
};

TEST_F(PlanExecutorTest, RejectsSecondPlanAfterAdmissionTimeout) {
  const auto first = StartPlan(MakePlan("first"));
  EXPECT_TRUE(executor_->IsBusy());
  auto second_error = std::async(std::launch::async, [this] { return GetStartError("second"); });
  EXPECT_TRUE(clock_.WaitForTimer(kAdmissionTimeoutNs));
  clock_.AdvanceTime(kAdmissionTimeoutNs);
  EXPECT_EQ(second_error.get(), PlanError::DEVICE_BUSY);

  EXPECT_EQ(FinishPlan(*first).status(), Result::OK);
  EXPECT_FALSE(executor_->IsBusy());
  EXPECT_THAT(executed_ids_, ElementsAre("first"));
}

TEST_F(PlanExecutorTest, StartsWaitingPlanWhenRunningPlanEnds) {
  const auto first = StartPlan(MakePlan("first"));
  auto second = std::async(std::launch::async, [this] { return StartPlan(MakePlan("second")); });
  EXPECT_TRUE(clock_.WaitForTimer(kAdmissionTimeoutNs));
  EXPECT_FALSE(exists(GetSpoolPath("second")));
  EXPECT_EQ(FinishPlan(*first).status(), Result::OK);
  EXPECT_EQ(FinishPlan(*second.get()).status(), Result::OK);
  EXPECT_THAT(executed_ids_, ElementsAre("first", "second"));
}

TEST_F(PlanExecutorTest, StartsEachIdOnce) {
  const auto spool = StartPlan(MakePlan("plan"));
  EXPECT_EQ(StartPlan(MakePlan("plan")), spool);
  FinishPlan(*spool);
  EXPECT_EQ(StartPlan(MakePlan("plan")), spool);
  RestartExecutor();
  EXPECT_EQ(WaitForEnded(*StartPlan(MakePlan("plan"))).status(), Result::OK);
  EXPECT_THAT(executed_ids_, ElementsAre("plan"));
}

TEST_F(PlanExecutorTest, ResumesOnlyKnownPlan) {
  EXPECT_EQ(GetResumeError("plan"), PlanError::FARM_FAULT);
  const auto spool = StartPlan(MakePlan("plan"));
  EXPECT_EQ(ResumePlan("plan"), spool);
  EXPECT_EQ(GetResumeError("other"), PlanError::FARM_FAULT);
  FinishPlan(*spool);
  RestartExecutor();
  EXPECT_EQ(ReadAllEvents(*ResumePlan("plan")).events_size(), 2);
  EXPECT_THAT(executed_ids_, ElementsAre("plan"));
}

TEST_F(PlanExecutorTest, ReportsMissingFilesWithoutStartingPlan) {
  Plan plan = MakePlan("plan");
  FileRef* file = plan.mutable_case_()->add_push();
  file->set_name("data");
  file->set_sha256(std::string(64, 'a'));
  const PlanExecutor::Admission admission =
      executor_->StartOrResumePlan(plan, /*resume_only=*/false).value();
  EXPECT_THAT(admission.missing_files, ElementsAre(file->sha256()));
  EXPECT_EQ(admission.spool, nullptr);
  EXPECT_FALSE(executor_->IsBusy());
}

TEST_F(PlanExecutorTest, SystemErrorDuringAdmissionIsCaseFailure) {
  create_directory(root_.path() / "plans");
  create_symlink(root_.path() / "missing" / "file", GetSpoolPath("plan"));
  const absl::Status status =
      executor_->StartOrResumePlan(MakePlan("plan"), /*resume_only=*/false).status();
  EXPECT_THAT(GetMessage(status), HasSubstr("No such file"));
  EXPECT_EQ(GetPlanErrorCause(status), PlanError::CASE_REJECTED);
}

TEST_F(PlanExecutorTest, CancelStopsOnlyTheNamedPlan) {
  const auto first = StartPlan(MakePlan("first"));
  executor_->CancelPlan("other");
  EXPECT_EQ(FinishPlan(*first).status(), Result::OK);

  const auto second = StartPlan(MakePlan("second"));
  executor_->CancelPlan("second");
  EXPECT_EQ(WaitForEnded(*second).status(), Result::CANCELLED);
}

TEST_F(PlanExecutorTest, CancelBeforeStartRejectsPlan) {
  executor_->CancelPlan("plan");
  EXPECT_EQ(GetStartError("plan"), PlanError::STOPPED);
  EXPECT_FALSE(executor_->IsBusy());
}

TEST_F(PlanExecutorTest, PlanTimesOutAtItsDeadline) {
  const auto run_for = [this](const std::string& id, int64_t duration_ns) {
    Plan plan = MakePlan(id);
    plan.mutable_case_()->set_timeout_s(500);
    const auto spool = StartPlan(plan);
    clock_.AdvanceTime(duration_ns);
    return FinishPlan(*spool);
  };
  EXPECT_EQ(run_for("first", 500 * kNsPerS - 1).status(), Result::OK);
  const Event::Ended ended = run_for("second", 500 * kNsPerS);
  EXPECT_EQ(ended.status(), Result::TIMEOUT);
  EXPECT_THAT(ended.error(), HasSubstr("timed out after 500 s"));
}

TEST_F(PlanExecutorTest, ShutdownEndsRunningPlanAsLostAndRestoresSettings) {
  const auto spool = StartPlan(MakePlan("plan"));
  const int previous_restore_count = restore_count_;
  executor_.reset();
  EXPECT_EQ(WaitForEnded(*spool).status(), Result::LOST);
  EXPECT_EQ(restore_count_, previous_restore_count + 1);
}

TEST_F(PlanExecutorTest, ClosesAtIdleTimeoutAfterLastActivity) {
  clock_.AdvanceTime(kIdleTimeoutNs - 1);
  EXPECT_FALSE(executor_->CloseIfInactive(kIdleTimeoutNs));
  executor_->RecordActivity();
  clock_.AdvanceTime(kIdleTimeoutNs - 1);
  EXPECT_FALSE(executor_->CloseIfInactive(kIdleTimeoutNs));
  clock_.AdvanceTime(1);
  EXPECT_TRUE(executor_->CloseIfInactive(kIdleTimeoutNs));
  EXPECT_EQ(GetStartError("plan"), PlanError::STOPPED);
}

TEST_F(PlanExecutorTest, DoesNotCloseWhilePlanIsRunning) {
  const auto spool = StartPlan(MakePlan("plan"));
  clock_.AdvanceTime(kIdleTimeoutNs);
  EXPECT_FALSE(executor_->CloseIfInactive(kIdleTimeoutNs));
  EXPECT_FALSE(executor_->CloseIfIdle());
  EXPECT_EQ(FinishPlan(*spool).status(), Result::OK);
  EXPECT_TRUE(executor_->CloseIfInactive(kIdleTimeoutNs));
}

TEST_F(PlanExecutorTest, RestoresSettingsThenPollsBatteryWhileIdle) {
  const int previous_restore_count = restore_count_;
  FinishPlan(*StartPlan(MakePlan("plan")));
  ASSERT_TRUE(clock_.WaitForTimer(2 * kNsPerS));
  EXPECT_EQ(restore_count_, previous_restore_count);

  for (int poll_count = 0; poll_count < 3; ++poll_count) {
    clock_.AdvanceTime((poll_count == 0 ? 2 : 60) * kNsPerS);
    ASSERT_TRUE(clock_.WaitForTimer(60 * kNsPerS));
    EXPECT_EQ(restore_count_, previous_restore_count + 1);
    EXPECT_EQ(battery_poll_count_, poll_count);
  }
}

TEST_F(PlanExecutorTest, DeleteSpoolRemovesEventsOfFinishedPlan) {
  FinishPlan(*StartPlan(MakePlan("plan")));
  EXPECT_TRUE(exists(GetSpoolPath("plan")));
  executor_->DeleteSpool("plan");
  EXPECT_FALSE(exists(GetSpoolPath("plan")));
  EXPECT_EQ(GetResumeError("plan"), PlanError::FARM_FAULT);
}

TEST_F(PlanExecutorTest, DeleteSpoolCancelsRunningPlan) {
  const auto spool = StartPlan(MakePlan("plan"));
  executor_->DeleteSpool("plan");
  EXPECT_EQ(WaitForEnded(*spool).status(), Result::CANCELLED);
  EXPECT_FALSE(exists(GetSpoolPath("plan")));
}

TEST_F(PlanExecutorTest, SpoolExpiresAtRestartAfterOneWeek) {
  FinishPlan(*StartPlan(MakePlan("plan")));
  last_write_time(GetSpoolPath("plan"), clock_.GetFileTime());
  clock_.AdvanceTime(kNsPerS * 7 * 24 * 3600);
  RestartExecutor();
  EXPECT_EQ(GetResumeError("plan"), std::nullopt);

  clock_.AdvanceTime(kNsPerS);
  RestartExecutor();
  EXPECT_EQ(GetResumeError("plan"), PlanError::FARM_FAULT);
  EXPECT_FALSE(exists(GetSpoolPath("plan")));
}

TEST_F(PlanExecutorTest, RecoversUnfinishedSpoolAsLost) {
  FinishPlan(*StartPlan(MakePlan("finished")));
  executor_.reset();
  Spool::Open(GetSpoolPath("unfinished")).value()->Append(MakeLaunchedEvent());
  root_.Write("work/unfinished/output", "data");
  executed_ids_.clear();
  restore_count_ = 0;

  RestartExecutor();
  EXPECT_EQ(restore_count_, 1);
  EXPECT_THAT(terminated_ids_, ElementsAre("unfinished"));
  EXPECT_FALSE(exists(root_.path() / "work"));
  const EventBatch batch = ReadAllEvents(*StartPlan(MakePlan("unfinished")));
  ASSERT_EQ(batch.events_size(), 2);
  EXPECT_TRUE(batch.events(0).has_launched());
  EXPECT_EQ(batch.events(1).number(), 2);
  EXPECT_EQ(batch.events(1).ended().status(), Result::LOST);
  EXPECT_EQ(WaitForEnded(*ResumePlan("finished")).status(), Result::OK);
  EXPECT_THAT(executed_ids_, IsEmpty());
}

}  // namespace
}  // namespace paddock
