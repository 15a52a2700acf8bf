#include "host/store/attempt_store.h"
#include "host/store/job_store.h"
#include "host/store/last_job.h"
#include "host/store/verdicts.h"
#include "tests/host/store/fixture.h"

namespace paddock {
namespace {

class VerdictStore : public StoreFixture {};
ON_BOTH_DATABASES(VerdictStore);

TEST_P(VerdictStore, CountsResultsOverSeveralPages) {
  NewJob new_job = MakeJob("job", 300);
  new_job.cases[1].set_skip_unsupported(true);
  const std::string id = EnqueueJob(new_job);
  for (const auto status :
       {Result::SKIPPED, Result::SKIPPED, Result::OK, Result::TIMEOUT, Result::LOST}) {
    const Attempt attempt = DequeueNext();
    Result result = MakeValidResult(attempt);
    result.set_status(status);
    result.set_valid(status == Result::OK);
    ASSERT_TRUE(FinishAttempt(*store_, attempt.key, result).ok());
  }
  const ResultCounts counts = ReadResultCounts(*store_, CancelJob(*store_, id).value()).value();
  EXPECT_EQ(
      std::tuple(counts.valid, counts.allowed_skips, counts.failed, counts.lost, counts.cancelled),
      std::tuple(1U, 1U, 1U, 1U, 295U));
}

TEST_P(VerdictStore, KeepsTheFirstSavedVerdict) {
  Job job = CancelJob(*store_, EnqueueJob(MakeJob("job", 1))).value();
  EXPECT_EQ(job.verdict(), Job::VERDICT_UNSPECIFIED);
  job.add_failures()->set_message("cause");
  job.mutable_summary()->set_slower(2);
  for (const auto verdict : {Job::REGRESSION, Job::PASS}) {
    job.set_verdict(verdict);
    ASSERT_EQ(SaveVerdicts(*store_, std::array{&job}), absl::OkStatus());
  }
  ReopenStore();
  const Job listed = ListJobs(*store_, {kDefaultProject}).value().at(0).job;
  EXPECT_EQ(listed.verdict(), Job::REGRESSION);
  EXPECT_EQ(listed.failures_size(), 1);
  EXPECT_EQ(listed.summary().slower(), 2);
}

TEST_P(VerdictStore, LastPrefersTheForegroundJobsOfTheUser) {
  const auto add_job = [&](const std::string& user, bool is_background) {
    NewJob job = MakeJob("job", 1);
    job.user = user;
    job.is_diagnostic = is_background;
    return EnqueueJob(job);
  };
  const auto find_last = [&](const std::string& user) {
    return FindLastJobId(*store_, kDefaultProject, user).value_or("none");
  };
  EXPECT_EQ(find_last("ann"), "none");
  const std::string first_job = add_job("ann", false);
  const std::string background_job = add_job("bob", true);
  const std::string newest_job = add_job("ann", true);
  EXPECT_EQ(find_last("ann"), first_job);
  EXPECT_EQ(find_last("bob"), background_job);
  EXPECT_EQ(find_last("eve"), newest_job);
  const std::string foreground_job = add_job("ann", false);
  add_job("ann", true);
  add_job("bob", false);
  EXPECT_EQ(find_last("ann"), foreground_job);
  EXPECT_TRUE(absl::IsNotFound(FindLastJobId(*store_, "other", "ann").status()));
}

}  // namespace
}  // namespace paddock
