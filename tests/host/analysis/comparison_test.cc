#include "host/analysis/comparison.h"

#include <gmock/gmock.h>

#include <random>
#include <string>
#include <vector>

#include "common/stats/statistics.h"
#include "host/analysis/job_spread.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using testing::ParseTextProto;

TEST(Comparison, InvalidBaseInvalidatesComparison) {
  auto next = ParseTextProto<Result>("status: OK valid: true latency_ms { p50: 2 }");
  JoinSides(
      ParseTextProto<Result>("status: OK valid: false findings { code: FALLBACK detail: 'x' }"),
      ParseTextProto<Pairing>("log_ratios: [0.5, 0.5]"), &next);
  EXPECT_FALSE(next.valid());
  const Comparison comparison = CompareInterleaved(next);
  EXPECT_EQ(comparison.problem(), "FALLBACK: BASE: x");
  EXPECT_FALSE(comparison.has_ratio());
}

TEST(Comparison, AttributesMeasuredChangeToOperators) {
  const Comparison comparison = CompareInterleaved(ParseTextProto<Result>(R"(
      status: OK valid: true latency_ms { p50: 99 }
      ops { name: 'a' type: 'ADD' percent: 25 } ops { name: 'b' type: 'CONV' percent: 75 }
      base { latency_ms { p50: 10 }
             ops { name: 'a' type: 'ADD' percent: 50 } ops { name: 'b' type: 'CONV' percent: 50 } }
      pairing { log_ratios: [0.693147, 0.693147] })"));
  ASSERT_EQ(comparison.ops_size(), 2);
  EXPECT_EQ(comparison.ops(0).name(), "b (CONV)");
  EXPECT_NEAR(comparison.ops(0).new_() - comparison.ops(0).base(), 10, 1e-3);
  EXPECT_NEAR(comparison.ops(1).new_() - comparison.ops(1).base(), 0, 1e-3);
}

TEST(Comparison, StoredJobsHaveWideIntervalAndNotes) {
  const auto base = ParseTextProto<Result>(R"(
      status: OK valid: true latency_ms { p50: 10 } device { os_build: 'A' }
      sensors { name: 'temperature.cpu' median: 30 })");
  const auto next = ParseTextProto<Result>(R"(
      status: OK valid: true latency_ms { p50: 11 } device { os_build: 'B' }
      conditions { clock_lock { method: 'root' } } sensors { name: 'temperature.cpu' median: 45 })");
  const Comparison unknown = CompareStored({base}, {next}, {}, {});
  EXPECT_EQ(unknown.outcome(), Comparison::UNDECIDED);
  for (const char* note : {"OS build changed from A to B", "clock lock", "from 30 C to 45 C"}) {
    EXPECT_THAT(unknown.notes(), Contains(HasSubstr(note)));
  }
  EXPECT_EQ(CompareStored({base}, {next}, {{0.01, 30}}, {}).outcome(), Comparison::SLOWER);

  const auto make_rate_result = [](const std::string& value) {
    return ParseTextProto<Result>(
        "status: OK valid: true metrics { better: HIGHER value: " + value + " }");
  };
  EXPECT_EQ(CompareStored({make_rate_result("100")}, {make_rate_result("50")}, {}, {}).outcome(),
            Comparison::SLOWER);
}

TEST(Intervals, NeedThreeSamplesAndABoundedWidth) {
  EXPECT_FALSE(ComputeMedianInterval(std::vector{1.0, 1.01}));
  EXPECT_FALSE(ComputeMedianInterval(std::vector{1.0, 30.0, 4.0}));
  EXPECT_FALSE(ComputeMeanInterval(std::vector{1.0, 30.0, 4.0}));
  EXPECT_TRUE(ComputeMedianInterval(std::vector{1.0, 1.01, 1.02}));
  const Comparison comparison = CompareInterleaved(testing::ParseTextProto<Result>(R"(
      status: OK valid: true latency_ms { p50: 1 } base { latency_ms { p50: 1 } }
      pairing { log_ratios: [-1, 0, 1] })"));
  EXPECT_TRUE(comparison.has_ratio());
  EXPECT_FALSE(comparison.has_ratio_low());
}

Result MakeStoredResult(double p50_ms, double mean_ms, double net_mean_ms) {
  auto result = testing::ParseTextProto<Result>("status: OK valid: true");
  result.mutable_latency_ms()->set_p50(p50_ms);
  result.mutable_latency_ms()->set_mean(mean_ms);
  result.mutable_latency_ms()->set_net_mean(net_mean_ms);
  return result;
}

TEST(StoredMean, ComparesNetMean) {
  const Comparison slower =
      CompareStored({MakeStoredResult(2, 2, 2)}, {MakeStoredResult(2, 4, 4)}, {}, {});
  EXPECT_EQ(slower.outcome(), Comparison::SLOWER);
  EXPECT_THAT(slower.changed(), ::testing::ElementsAre(Comparison::MEAN));
  const Comparison preempted =
      CompareStored({MakeStoredResult(2, 2, 2)}, {MakeStoredResult(4, 4, 2)}, {}, {});
  EXPECT_EQ(preempted.outcome(), Comparison::UNDECIDED);
}

TEST(StoredMean, BimodalHistoryCausesFewFalsePositives) {
  std::mt19937_64 random(5);
  std::normal_distribution<double> noise(0.004, 0.00004);
  std::bernoulli_distribution is_slow(0.15);
  int false_positive_count = 0;
  for (int trial = 0; trial < 300; ++trial) {
    Series history;
    std::vector<Result> results;
    for (int job = 0; job <= 20; ++job) {
      const double time_ms = noise(random) * (is_slow(random) ? 1.6 : 1);
      Point* point = history.add_points();
      point->set_job(std::to_string(job));
      point->set_value(time_ms);
      point->set_net_mean(time_ms);
      results.push_back(MakeStoredResult(time_ms, time_ms, time_ms));
    }
    const Comparison comparison =
        CompareStored({results[19]}, {results[20]}, EstimateBetweenJobVariance(history, "20"), {});
    false_positive_count += comparison.changed().empty() ? 0 : 1;
  }
  EXPECT_LE(false_positive_count, 15);
}

}  // namespace
}  // namespace paddock
