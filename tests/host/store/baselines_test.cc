#include "host/store/baselines.h"

#include "host/analysis/history.h"
#include "host/store/attempt_store.h"
#include "host/store/file_prefixes.h"
#include "host/store/job_store.h"
#include "tests/host/store/fixture.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;

class BaselineStore : public StoreFixture {
 protected:
  // Runs a job of one case, "net0", whose model has the hash `version`.
  void RunVersion(const std::string& version, const Labels& labels,
                  std::optional<int64_t> source_job = std::nullopt) {
    NewJob job = MakeJob("net", 1);
    job.cases[0].mutable_model()->set_sha256(version);
    job.labels = labels;
    job.source_job = source_job;
    EnqueueJob(job);
    const Attempt attempt = DequeueNext();
    Result result = MakeValidResult(attempt);
    result.mutable_latency_ms()->set_p50(1);
    ASSERT_TRUE(FinishAttempt(*store_, attempt.key, result,
                              BuildSeries(attempt.spec, attempt.device, result))
                    .ok());
  }

  std::string GetBaselineVersion() {
    return ListBaselineCandidates(*store_, {"default", {{"branch", "main"}}}, "net0")
        .value()
        .at(0)
        .result.case_()
        .model()
        .sha256();
  }

  std::vector<std::string> GetPrefixes(const std::vector<FileVersion>& versions) {
    return AssignFilePrefixes(*store_, "default", "model.onnx", versions).value();
  }
};

TEST_P(BaselineStore, ScheduledJobDisplacesOnlyJobsOlderThanItsSchedule) {
  RunVersion("before the schedule", {{"branch", "main"}});
  RunVersion("scheduled", {{"branch", "main"}}, /*source_job=*/1);
  EXPECT_EQ(GetBaselineVersion(), "scheduled");
  RunVersion("after the schedule", {{"branch", "main"}});
  RunVersion("scheduled", {{"branch", "main"}}, /*source_job=*/1);
  EXPECT_EQ(GetBaselineVersion(), "after the schedule");
}

TEST_P(BaselineStore, CurrentBaselinesAreTheNewestForEachSetOfLabels) {
  RunVersion("old main", {{"branch", "main"}, {"team", "vision"}, {"commit", "1a2b3c4"}});
  RunVersion("main", {{"branch", "main"}, {"team", "vision"}, {"commit", "5d6e7f8"}});
  RunVersion("release", {{"release", "12"}});
  RunVersion("feature", {{"branch", "feature"}, {"team", "vision"}});
  RunVersion("unlabeled", {});
  std::vector<std::string> versions;
  ASSERT_TRUE(
      ForEachCurrentBaseline(*store_, [&](const std::string& /*project*/, const Case& spec) {
        versions.push_back(spec.model().sha256());
        return absl::OkStatus();
      }).ok());
  EXPECT_THAT(versions, ElementsAre("feature", "release", "main"));
}

TEST_P(BaselineStore, EachOriginKeepsItsPrefixAcrossJobs) {
  EXPECT_THAT(GetPrefixes({{"encoder", false, "e1"}}), ElementsAre(""));
  EXPECT_THAT(GetPrefixes({{"decoder", false, "d1"}}), ElementsAre("decoder"));
  EXPECT_THAT(GetPrefixes({{"decoder", false, "d2"}, {"encoder", false, "e2"}}),
              ElementsAre("decoder", ""));
  // A copy is the same model until its content changes.
  EXPECT_THAT(GetPrefixes({{"copy", false, "d1"}}), ElementsAre("decoder"));
  EXPECT_THAT(GetPrefixes({{"copy", false, "d1"}, {"decoder", false, "d3"}}),
              ElementsAre("copy", "decoder"));
  EXPECT_THAT(GetPrefixes({{"first checkout", true, "r1"}}), ElementsAre("first checkout"));
  EXPECT_THAT(GetPrefixes({{"second checkout", true, "r2"}}), ElementsAre("first checkout"));
}

ON_BOTH_DATABASES(BaselineStore);

}  // namespace
}  // namespace paddock
