#include "host/analysis/timeline.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <string>

#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::ElementsAre;
using testing::ParseTextProto;

// Iteration N starts at N ms and takes about 1 ms. The first ten are warm-up.
Raw MakeSteadyIterations(int count) {
  Raw raw;
  RawLaunch* launch = raw.add_launches();
  launch->set_warmup_count(10);
  for (int i = 0; i < count; ++i) {
    launch->add_start_ms(i);
    launch->add_latency_ms(1 + i % 7 / 100.0);
  }
  return raw;
}

Timeline MakeTimeline(const Raw& raw, const std::string& request) {
  const auto result = ParseTextProto<Result>("sensors { name: 'heat' unit: 'C' }");
  return BuildTimeline(raw, raw, result.sensors(), ParseTextProto<TimelineRequest>(request));
}

TEST(TimelineTest, DownsamplingPreservesExtremesAndTheirPositions) {
  Raw raw = MakeSteadyIterations(100'010);
  raw.mutable_launches(0)->set_latency_ms(3, 500);
  raw.mutable_launches(0)->set_latency_ms(55'555, 80);
  raw.mutable_launches(0)->set_latency_ms(100'009, 0.5);
  const Timeline timeline = MakeTimeline(raw, "points: 100");
  const Track& track = timeline.measured();
  EXPECT_EQ(track.count(), 100'000);
  ASSERT_EQ(track.values_size(), 100);
  EXPECT_EQ(track.max(55), 80);
  EXPECT_EQ(track.min(99), 0.5);
  EXPECT_NEAR(track.values(55), 1.03, 0.011);
  EXPECT_TRUE(std::ranges::is_sorted(track.at_ms()));
  EXPECT_EQ(timeline.unmeasured().values(3), 500);
  EXPECT_EQ(timeline.unmeasured().max_size(), 0);

  const auto& counts = timeline.bin_counts();
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 100'000);
  ASSERT_EQ(timeline.bin_edges_ms_size(), counts.size() + 1);
  EXPECT_NEAR(timeline.bin_edges_ms(0), 0.5, 1e-9);
  EXPECT_NEAR(timeline.bin_edges_ms(counts.size()), 80, 1e-9);
  EXPECT_EQ(counts[0], 1);
  EXPECT_EQ(counts[counts.size() - 1], 1);
}

TEST(TimelineTest, WindowFiltersIterationsAndSamples) {
  Raw raw = MakeSteadyIterations(100);
  raw.MergeFrom(
      ParseTextProto<Raw>("sensors { name: 'heat' at_ms: [-5, 21, 90] values: [30, 40, 50] }"));
  const Timeline timeline = MakeTimeline(raw, "from_ms: 20 to_ms: 22");
  EXPECT_THAT(timeline.measured().at_ms(), ElementsAre(20, 21, 22));
  EXPECT_THAT(timeline.sensors(0).values(), ElementsAre(40));
  EXPECT_EQ(timeline.sensors(0).unit(), "C");
  EXPECT_EQ(MakeTimeline(raw, "").sensors(0).count(), 3);
}

TEST(TimelineTest, HandlesZeroOrOneIteration) {
  EXPECT_EQ(MakeTimeline({}, "").bin_counts_size(), 0);
  EXPECT_EQ(MakeTimeline(MakeSteadyIterations(4), "").unmeasured().count(), 4);
  EXPECT_THAT(MakeTimeline(MakeSteadyIterations(11), "").bin_counts(), ElementsAre(1, 0));
}

}  // namespace
}  // namespace paddock
