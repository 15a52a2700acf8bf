// Tests queue order, leases, device health, multiple hosts and retention.
#include "host/analysis/history.h"
#include "host/store/artifact_index.h"
#include "host/store/attempt_store.h"
#include "host/store/baselines.h"
#include "host/store/failover.h"
#include "host/store/job_store.h"
#include "host/store/lease_store.h"
#include "host/store/project_counts.h"
#include "host/store/queue_store.h"
#include "host/store/result_listing.h"
#include "host/store/result_store.h"
#include "host/store/retention.h"
#include "host/store/schedule_store.h"
#include "host/store/series_store.h"
#include "host/store/token_store.h"
#include "host/store/wall_clock.h"
#include "tests/host/store/fixture.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;

constexpr int64_t kReconnectTimeoutMs = 120'000;

class LabStore : public StoreFixture {
 protected:
  std::string EnqueueJobAsUser(const std::string& user, int case_count, int32_t priority = 0) {
    NewJob job = MakeJob(user, case_count);
    job.user = user;
    job.priority = priority;
    return EnqueueJob(job);
  }

  // Runs `count` tasks and returns the first letter of each case name. A task of user "s" takes
  // three times as long as the others.
  std::string RunTasks(int count) {
    std::string order;
    for (int i = 0; i < count; ++i) {
      const Attempt attempt = DequeueAttempt(*store_, "phone", dequeue_options_).value().value();
      dequeue_options_ = {true, attempt.project, attempt.queue_id};
      order += attempt.spec.name()[0];
      clock_offset_ms_ += order.back() == 's' ? 3'000'000 : 1'000'001;
      EXPECT_EQ(RecordDeviceUsage(*store_, attempt), absl::OkStatus());
      EXPECT_EQ(FinishAttempt(*store_, attempt.key, MakeValidResult(attempt)).status(),
                absl::OkStatus());
    }
    return order;
  }

  bool CanDequeue(const std::string& device = "phone") {
    return DequeueAttempt(*store_, device)->has_value();
  }

  DequeueOptions dequeue_options_;
};
ON_BOTH_DATABASES(LabStore);

TEST_P(LabStore, OrdersByPriorityThenRoundRobin) {
  EnqueueJob(MakeJob("long", 10));
  EXPECT_EQ(RunTasks(2), "ll");
  EnqueueJob(MakeJob("quick", 2));
  EnqueueJobAsUser("urgent", 2, /*priority=*/5);
  EnqueueJobAsUser("idle", 1, /*priority=*/-5);
  EXPECT_EQ(RunTasks(13), "uulqlqlllllli");
}

TEST_P(LabStore, FairShareUsesDeviceTimeWithoutIdleCredit) {
  EnqueueJobAsUser("s", 100);
  EXPECT_EQ(RunTasks(5), "sssss");
  EnqueueJobAsUser("f", 100);
  const std::string order = RunTasks(16);
  EXPECT_EQ(order[0], 'f');
  EXPECT_EQ(std::ranges::count(order, 's'), 4) << order;
}

TEST_P(LabStore, LowerPriorityDoesNotAffectFairShare) {
  EnqueueJobAsUser("low", 1, /*priority=*/-1);
  EnqueueJobAsUser("a", 100);
  RunTasks(10);
  EnqueueJobAsUser("b", 100);
  EXPECT_NEAR(std::ranges::count(RunTasks(10), 'a'), 5, 1);
}

TEST_P(LabStore, OtherQueuesAndProjectsOfUserAreNotStarved) {
  EnqueueJob(MakeJob("pool", 100, {MakePhone("phone"), MakePhone("peer")}));
  RunTasks(2);
  EnqueueJob(MakeJob("named", 1));
  EXPECT_THAT(RunTasks(2), HasSubstr("n"));
  NewJob other = MakeJob("other", 1);
  other.project = "other";
  EnqueueJob(other);
  EXPECT_THAT(RunTasks(2), HasSubstr("o"));
}

TEST_P(LabStore, DrainedDeviceEndsUnboundedJobAndSkipsPoolTasks) {
  NewJob unbounded = MakeJob("endless", 1);
  unbounded.rounds = 0;
  const std::string id = EnqueueJob(unbounded);
  EnqueueJob(MakeJob("pool", 1, {MakePhone("phone"), MakePhone("peer")}));
  ASSERT_TRUE(SetHold(*store_, "phone", Device::DRAINED, "").ok());
  EXPECT_EQ(RunTasks(1), "e");
  EXPECT_EQ(GetJob(*store_, id)->state(), Job::DONE);
  EXPECT_FALSE(CanDequeue());
}

TEST_P(LabStore, PeerDevicesRunEachCaseOnce) {
  const std::string id = EnqueueJob(MakeJob("any", 3, {MakePhone("a"), MakePhone("b")}));
  const Attempt first = DequeueNext("b");
  EXPECT_EQ(first.device.id(), "b");
  EXPECT_EQ(DequeueNext("a").case_index, 1);
  ASSERT_EQ(ReplaceAttempt(*store_, first.key, Result()), absl::OkStatus());
  EXPECT_FALSE(DequeueAttempt(*store_, "b", {.may_start = false})->has_value());
  EXPECT_EQ(DequeueNext("b").case_index, 0);
  EXPECT_EQ(GetJob(*store_, id)->result_total(), 3);
}

TEST_P(LabStore, LeaseIsExclusiveUntilExpiry) {
  const std::vector devices = {MakePhone("phone"), MakePhone("other")};
  const Lease first = AcquireLease(*store_, devices, {}, 60'000)->value();
  const Lease second = AcquireLease(*store_, devices, {}, 60'000)->value();
  EXPECT_FALSE(AcquireLease(*store_, devices, {}, 60'000)->has_value());
  ASSERT_TRUE(RenewLease(*store_, second.id(), 0).ok());
  ASSERT_EQ(ListLeases(*store_)->size(), 1);
  ASSERT_EQ(ListLeases(*store_)->at(0).device_id(), "phone");

  EnqueueJob(MakeJob("stranger", 1));
  EXPECT_FALSE(CanDequeue());
  NewJob lease_job = MakeJob("holder", 1);
  lease_job.lease = first.id();
  EnqueueJob(lease_job);
  clock_offset_ms_ += 50'000;
  ASSERT_TRUE(RenewLease(*store_, first.id(), 2'000'000).ok());
  EXPECT_EQ(RunTasks(1), "h");
  EXPECT_FALSE(CanDequeue());
  clock_offset_ms_ += 1'000'000;
  EXPECT_TRUE(absl::IsNotFound(RenewLease(*store_, first.id(), 60'000).status()));
  EXPECT_TRUE(CanDequeue());
}

TEST_P(LabStore, ThreeFailedTasksQuarantineUntilProbePasses) {
  EnqueueJob(MakeJob("work", 9));
  const auto fail_next_attempt = [&] {
    Attempt attempt = DequeueNext();
    EXPECT_TRUE(store_
                    ->Transact([&] {
                      // Another attempt at the same task does not count.
                      RETURN_IF_ERROR(
                          RecordDeviceFailure(*store_, attempt, "it rebooted").status());
                      return RecordDeviceFailure(*store_, attempt, "it rebooted").status();
                    })
                    .ok());
    EXPECT_TRUE(FinishAttempt(*store_, attempt.key, Result()).ok());
    return attempt;
  };
  fail_next_attempt();
  ASSERT_TRUE(RecordDeviceSuccess(*store_, fail_next_attempt()).ok());
  for (int i = 0; i < 3; ++i) fail_next_attempt();
  EXPECT_FALSE(CanDequeue());
  const Device quarantined = MergeStoredDeviceState(*store_, {MakePhone("phone")})->at(0);
  EXPECT_EQ(quarantined.state(), Device::QUARANTINED);
  EXPECT_THAT(quarantined.problem(), HasSubstr("it rebooted"));

  clock_offset_ms_ += 31'000;
  EXPECT_EQ(ClaimDevicesDueForProbe(*store_, 0, 30'000).value().size(), 1);
  EXPECT_EQ(ClaimDevicesDueForProbe(*store_, 0, 30'000).value().size(), 0);
  NewJob check = MakeJob("check", 1);
  check.cases[0].set_probe(true);
  check.lease = kHealthLease;
  EnqueueJob(check);
  const Attempt probe = DequeueNext();
  ASSERT_TRUE(RecordDeviceSuccess(*store_, probe).ok());
  ASSERT_TRUE(FinishAttempt(*store_, probe.key, MakeValidResult(probe)).ok());
  EXPECT_EQ(RunTasks(1), "w");
}

TEST_P(LabStore, DisconnectedDeviceFailsOverAfterTimeout) {
  const std::string id = EnqueueJob(MakeJob("work", 2));
  ASSERT_TRUE(PublishDevices(*store_, {}).ok());
  clock_offset_ms_ += kReconnectTimeoutMs - 30'000;
  EXPECT_FALSE(FailOverTasks(*store_, kReconnectTimeoutMs, true).value());
  EXPECT_EQ(ListJobActivities(*store_, id).value().at(0).detail(), "the device has disconnected");
  clock_offset_ms_ += 30'000;
  EXPECT_TRUE(FailOverTasks(*store_, kReconnectTimeoutMs, true).value());
  EXPECT_EQ(ReadResults(*store_, id, 1)->at(0).result.status(), Result::LOST);
  EXPECT_EQ(GetJob(*store_, id)->state(), Job::DONE);
}

TEST_P(LabStore, DeadHostFailsOverToPeersAndCannotWrite) {
  const std::unique_ptr<Store> remote_store = OpenStoreAsHost("there");
  const std::vector remote_devices = {MakePhone("far", "Pixel", "there"),
                                      MakePhone("odd", "Galaxy", "there")};
  ASSERT_TRUE(PublishDevices(*remote_store, remote_devices).ok());
  EXPECT_EQ(MergeStoredDeviceState(*store_, {MakePhone("phone")})->size(), 3);
  NewJob job = MakeJob("work", 2);
  for (const Device& device : remote_devices) job.task_groups.push_back({{device}, {0, 1}});
  job.can_fail_over = true;
  const std::string id = EnqueueJob(job);
  EXPECT_FALSE(CanDequeue("far"));
  const Attempt stale = DequeueAttempt(*remote_store, "far")->value();

  EXPECT_FALSE(
      FailOverTasks(*store_, /*timeout_ms=*/0, true).value());  // The remote host is still alive.
  clock_offset_ms_ += kReconnectTimeoutMs;
  EXPECT_FALSE(FailOverTasks(*store_, kReconnectTimeoutMs, /*include_other_hosts=*/false).value());
  EXPECT_TRUE(FailOverTasks(*store_, kReconnectTimeoutMs, true).value());
  EXPECT_EQ(MergeStoredDeviceState(*store_, {MakePhone("phone")})->size(), 1);
  EXPECT_TRUE(
      absl::IsAborted(FinishAttempt(*remote_store, stale.key, MakeValidResult(stale)).status()));
  RunTasks(4);
  const Job ended = *GetJob(*store_, id);
  EXPECT_EQ(ended.state(), Job::DONE);
  EXPECT_EQ(ended.result_count(), 6);
  EXPECT_EQ(ended.valid_count(), 4);
}

TEST_P(LabStore, DeviceMovedToAnotherHostResumesAttempt) {
  EnqueueJob(MakeJob("work", 1));
  const Attempt before = DequeueNext();
  const std::unique_ptr<Store> remote_store = OpenStoreAsHost("there");
  ASSERT_TRUE(PublishDevices(*remote_store, {MakePhone("phone", "Pixel", "there")}).ok());
  EXPECT_FALSE(DequeueAttempt(*remote_store, "phone")->has_value());
  ASSERT_TRUE(PublishDevices(*store_, {}).ok());
  ASSERT_TRUE(PublishDevices(*remote_store, {MakePhone("phone", "Pixel", "there")}).ok());
  EXPECT_EQ(DequeueAttempt(*remote_store, "phone")->value().GetPlanId(), before.GetPlanId());
  EXPECT_TRUE(
      absl::IsAborted(FinishAttempt(*store_, before.key, MakeValidResult(before)).status()));
}

TEST_P(LabStore, WaitingJobStartsOnceAndKeyIdentifiesOneRequest) {
  const NewJob job = MakeJob("work", 1);
  const std::string id = AddWaitingJob(*store_, job, {}).value().job();
  ASSERT_TRUE(SetJobKey(*store_, {"key", "request"}, id).ok());
  EXPECT_EQ(FindJobByKey(*store_, {"key", "request"})->value().job(), id);
  EXPECT_FALSE(FindJobByKey(*store_, {"key", "another"}).ok());
  EXPECT_EQ(ListWaitingJobs(*store_).value().size(), 1);
  for (int i = 0; i < 2; ++i) ASSERT_EQ(StartWaitingJob(*store_, id, job), absl::OkStatus());
  RunTasks(1);
  EXPECT_EQ(GetJob(*store_, id)->state(), Job::DONE);
  EXPECT_TRUE(HasScheduledWork(*store_).value());
  ASSERT_TRUE(PruneQueues(*store_).ok());
  EXPECT_FALSE(HasScheduledWork(*store_).value());
}

TEST_P(LabStore, SeriesAndBaselinesAreScopedByProjectAndLabels) {
  const auto store_result = [&](const char* project, const char* branch, double ms, bool valid) {
    NewJob job = MakeJob(std::string(9000, 'n'), 1);
    job.project = project;
    job.labels = {{"branch", branch}};
    EnqueueJob(job);
    const Attempt attempt = DequeueNext();
    Result result = MakeValidResult(attempt);
    result.set_valid(valid);
    result.mutable_latency_ms()->set_p50(ms);
    EXPECT_TRUE(FinishAttempt(*store_, attempt.key, result,
                              BuildSeries(attempt.spec, attempt.device, result))
                    .ok());
    return attempt.spec;
  };
  const Case spec = store_result("ours", "main", 1, true);
  store_result("ours", "side", 2, true);
  store_result("ours", "main", 3, false);
  store_result("theirs", "main", 4, true);
  const auto baselines = FindBaselines(*store_, {"ours", {{"branch", "main"}}}, {&spec.key()});
  EXPECT_EQ(baselines.value().at(0).value().result.latency_ms().p50(), 1);
  const auto all = ListSeries(*store_, "ours", spec.name(), [](const Device&) { return true; });
  ASSERT_EQ(all.value().size(), 1);
  Series series;
  ASSERT_TRUE(ReadPoints(*store_, all->at(0).id, {}, 9, &series).ok());
  EXPECT_THAT(GetPointValues(series), ::testing::ElementsAre(1, 2));

  // Paginates both by job and by series.
  const auto list_times = [&](ResultFilter filter) {
    std::vector<double> times;
    for (auto page = ListResults(*store_, &filter); !page.value().empty();
         page = ListResults(*store_, &filter)) {
      times.push_back(page->at(0).result.latency_ms().p50());
    }
    return times;
  };
  using Ids = std::optional<std::vector<int64_t>>;
  for (const Ids& ids : {Ids(), Ids(std::vector{all->at(0).id})}) {
    EXPECT_THAT(list_times({.project = "ours", .series = ids}), ::testing::ElementsAre(3, 2, 1));
    EXPECT_THAT(list_times({.project = "ours", .labels = {{"branch", "main"}}, .series = ids}),
                ::testing::ElementsAre(3, 1));
    EXPECT_THAT(list_times({.project = "ours", .series = ids, .valid = false}),
                ::testing::ElementsAre(3));
  }
  EXPECT_EQ(ReadProjectCounts(*store_, "ours").value().valid_results, 2);
}

TEST_P(LabStore, TokensAreHashedAndRevocable) {
  const Token token = AddToken(*store_, {}).value();
  EXPECT_TRUE(FindToken(*store_, token.secret())->has_value());
  EXPECT_FALSE(FindToken(*store_, token.secret() + "0")->has_value());
  const SqlRow row = store_->Query("SELECT digest, id, token FROM tokens").value().at(0);
  const auto [digest, id, token_bytes] = row.As<std::string, std::string, std::string>();
  EXPECT_THAT(digest + id + token_bytes, ::testing::Not(HasSubstr(token.secret())));
  ASSERT_TRUE(RevokeToken(*store_, token.id()).ok());
  EXPECT_FALSE(FindToken(*store_, token.secret())->has_value());
}

TEST_P(LabStore, RetentionPreservesResultsAndFilesOfUnfinishedJobs) {
  const std::string id = EnqueueJob(MakeJob("work", 1));
  const Attempt attempt = DequeueNext();
  EventBatch batch;
  batch.add_events()->set_number(1);
  ASSERT_TRUE(AddEvents(*store_, attempt.key, batch).ok());
  ASSERT_TRUE(IndexFile(*store_, {"ours", "hash"}, 5).ok());
  const auto prune_files = [&] {
    return PruneFiles(*store_, INT64_MAX, [](const FileKey&) { return absl::OkStatus(); }).value();
  };
  EXPECT_EQ(prune_files(), 0);
  EXPECT_EQ(PruneEvents(*store_, INT64_MAX).value(), 0);

  RunTasks(1);
  EXPECT_EQ(PruneEvents(*store_, GetWallClockMs()).value(), 0);
  EXPECT_EQ(PruneEvents(*store_, INT64_MAX).value(), 1);
  EXPECT_TRUE(store_->Query("SELECT 1 FROM events")->empty());
  EXPECT_EQ(ReadResults(*store_, id, 0)->size(), 1);
  EXPECT_EQ(prune_files(), 1);
  EXPECT_FALSE(TouchIndexedFile(*store_, {"ours", "hash"})->has_value());
}

}  // namespace
}  // namespace paddock
