#include "host/store/attempt_store.h"
#include "host/store/job_store.h"
#include "host/store/peak_store.h"
#include "host/store/queue_store.h"
#include "host/store/result_store.h"
#include "tests/host/store/fixture.h"

namespace paddock {
namespace {

class StoreTest : public StoreFixture {
 protected:
  std::string EnqueueCases(int case_count, uint32_t rounds = 1) {
    NewJob job = MakeJob("it's; --", case_count);
    job.rounds = rounds;
    return EnqueueJob(job);
  }

  // Records a probe result and returns the reference peaks that it is compared with.
  ReferencePeaks RecordProbe(const std::string& id, const std::string& model, double gops,
                             bool retains_peak = true, const std::string& kind = "big") {
    const Device device = MakePhone(id, model);
    EnqueueJob(MakeJob("probe", 1, {device}));
    const Attempt attempt = DequeueAttempt(*store_, id)->value();
    const PeaksByKind peaks = {{kind, gops}};
    EXPECT_TRUE(SetPeaks(*store_, attempt.key, device, peaks).ok());
    const PeakHistory history = ReadPeakHistory(*store_, attempt.key, device, peaks).value();
    EXPECT_TRUE(SetPeaks(*store_, attempt.key, device, retains_peak ? peaks : PeaksByKind()).ok());
    EXPECT_TRUE(FinishAttempt(*store_, attempt.key, MakeValidResult(attempt)).ok());
    EXPECT_TRUE(absl::IsAborted(SetPeaks(*store_, attempt.key, device, {})));
    return history.at(kind);
  }

  static EventBatch MakeEvents(uint32_t first, uint32_t last) {
    EventBatch batch;
    for (uint32_t number = first; number <= last; ++number) batch.add_events()->set_number(number);
    return batch;
  }
};
ON_BOTH_DATABASES(StoreTest);

TEST_P(StoreTest, OpenAttemptPersistsAcrossRestart) {
  const std::string id = EnqueueCases(2);
  const Attempt before = DequeueNext();
  ASSERT_TRUE(AddEvents(*store_, before.key, MakeEvents(1, 3)).ok());
  ReopenStore();
  EXPECT_EQ(ListDevicesWithTasks(*store_)->size(), 1);
  EXPECT_EQ(DequeueNext().GetPlanId(), before.GetPlanId());
  EXPECT_EQ(DequeueNext().last_event, 3);
  EXPECT_EQ(GetJob(*store_, id)->state(), Job::RUNNING);
  EXPECT_EQ(ListJobs(*store_, {kDefaultProject})->at(0).job.name(), "it's; --");
}

TEST_P(StoreTest, EventsHaveNoGapsOrDuplicates) {
  EnqueueCases(1);
  const AttemptKey key = DequeueNext().key;
  for (uint32_t number = 1; number <= 100; ++number) {
    ASSERT_TRUE(AddEvents(*store_, key, MakeEvents(number, number)).ok());
  }
  EXPECT_FALSE(AddEvents(*store_, key, MakeEvents(100, 101)).ok());
  EXPECT_FALSE(AddEvents(*store_, key, MakeEvents(102, 102)).ok());
  uint32_t count = 0;
  const auto visit = [&](const Event& event) { EXPECT_EQ(event.number(), ++count); };
  ASSERT_TRUE(ForEachEvent(*store_, key, visit).ok());
  EXPECT_EQ(count, 100);
}

TEST_P(StoreTest, ReplacedOrFinishedAttemptCannotWrite) {
  const std::string id = EnqueueCases(1);
  const Attempt first = DequeueNext();
  Result lost;
  lost.set_status(Result::LOST);
  ASSERT_TRUE(ReplaceAttempt(*store_, first.key, lost).ok());
  EXPECT_TRUE(absl::IsAborted(AddEvents(*store_, first.key, MakeEvents(1, 1))));
  EXPECT_TRUE(absl::IsAborted(FinishAttempt(*store_, first.key, MakeValidResult(first)).status()));

  const Attempt second = DequeueNext();
  EXPECT_TRUE(*FinishAttempt(*store_, second.key, MakeValidResult(second)));
  EXPECT_TRUE(
      absl::IsAborted(FinishAttempt(*store_, second.key, MakeValidResult(second)).status()));
  const std::vector<StoredResult> results = *ReadResults(*store_, id, 0);
  ASSERT_EQ(results.size(), 1);
  ASSERT_EQ(results[0].result.attempts_size(), 1);
  EXPECT_EQ(results[0].result.attempts(0).status(), Result::LOST);
}

TEST_P(StoreTest, UnboundedRoundsRunInOrderUntilCancelled) {
  const std::string id = EnqueueCases(2, /*rounds=*/0);
  for (int i = 0; i < 4; ++i) {
    const Attempt attempt = DequeueNext();
    EXPECT_EQ(attempt.case_index, i % 2);
    EXPECT_FALSE(*FinishAttempt(*store_, attempt.key, MakeValidResult(attempt)));
  }
  const Attempt running = DequeueNext();
  EXPECT_EQ(CancelJob(*store_, id)->state(), Job::RUNNING);
  EXPECT_TRUE(DequeueNext().cancelled);
  EXPECT_TRUE(*FinishAttempt(*store_, running.key, MakeValidResult(running)));
  const Job job = *GetJob(*store_, id);
  EXPECT_EQ(job.state(), Job::CANCELLED);
  EXPECT_EQ(job.result_count(), 6);
  EXPECT_EQ(job.valid_count(), 5);
  EXPECT_FALSE(DequeueAttempt(*store_, "phone")->has_value());
}

TEST_P(StoreTest, RetainsLastTenUnretractedPeaks) {
  EXPECT_THAT(RecordProbe("a", "Pixel", 1).own_gops, ::testing::IsEmpty());
  for (int gops = 2; gops <= 15; ++gops) RecordProbe("a", "Pixel", gops);
  RecordProbe("a", "Pixel", 0.5, /*retains_peak=*/false);
  RecordProbe("a", "Pixel", 0.5, /*retains_peak=*/true, "little");
  ReopenStore();
  const ReferencePeaks reference_peaks = RecordProbe("a", "Pixel", 16);
  EXPECT_THAT(reference_peaks.own_gops, ::testing::ElementsAre(15, 14, 13, 12, 11, 10, 9, 8, 7, 6));
  EXPECT_THAT(reference_peaks.peer_gops, ::testing::IsEmpty());
  const SqlRows rows = *store_->Query("SELECT COUNT(*) FROM peaks");
  EXPECT_LE(rows[0].AsScalar<int64_t>(), 12);
}

TEST_P(StoreTest, ReturnsLatestPeerPeaksOfSameCoreKind) {
  RecordProbe("b", "Pixel", 30);
  RecordProbe("b", "Pixel", 20.25);
  RecordProbe("b", "Pixel", 5, /*retains_peak=*/true, "little");
  RecordProbe("c", "Pixel", 40);
  RecordProbe("c", "Pixel", 1, /*retains_peak=*/false);
  RecordProbe("d", "Galaxy", 99);
  EXPECT_THAT(RecordProbe("a", "Pixel", 10).peer_gops, ::testing::ElementsAre(20.25, 40));
  RecordProbe("e", "", 7);
  EXPECT_THAT(RecordProbe("f", "", 7).peer_gops, ::testing::IsEmpty());
}

TEST_P(StoreTest, TransactionIsAtomic) {
  EnqueueCases(1);
  const AttemptKey key = DequeueNext().key;
  EXPECT_FALSE(store_
                   ->Transact([&] {
                     RETURN_IF_ERROR(AddEvents(*store_, key, MakeEvents(1, 2)));
                     return AddEvents(*store_, key, MakeEvents(4, 4));
                   })
                   .ok());
  EXPECT_EQ(DequeueNext().last_event, 0);
}

TEST_P(StoreTest, RejectsNewerFormat) {
  ASSERT_TRUE(store_->Execute("INSERT INTO schema_version VALUES (99)").ok());
  EXPECT_THAT(GetMessage(Store::Open(Connect(), "here").status()),
              ::testing::HasSubstr("upgrade Paddock"));
}

}  // namespace
}  // namespace paddock
