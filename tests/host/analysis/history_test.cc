// Tests change point detection, partly by seeded simulation.
#include "host/analysis/history.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

namespace paddock {
namespace {

using ::testing::ElementsAre;

constexpr int kTrials = 1000;

// Returns the fraction of series, with 1% noise and spikes, in which exactly the 6% level shifts at
// `steps` are detected.
double ComputeDetectionRate(size_t length, const std::vector<size_t>& steps,
                            double spike_fraction) {
  std::mt19937_64 random(11);
  std::normal_distribution<double> noise(0, 0.01);
  std::bernoulli_distribution is_spike(spike_fraction);
  double correct_count = 0;
  for (int trial = 0; trial < kTrials / 2; ++trial) {
    std::vector<double> values;
    double level = 10;
    for (size_t i = 0; i < length; ++i) {
      level *= std::ranges::count(steps, i) != 0 ? 1.06 : 1;
      values.push_back(level * std::exp(noise(random)) * (is_spike(random) ? 1.3 : 1));
    }
    const auto is_near = [](size_t a, size_t b) { return std::max(a, b) - std::min(a, b) <= 1; };
    correct_count += std::ranges::equal(FindLevelShifts(values, 0.01), steps, is_near) ? 1 : 0;
  }
  return correct_count / kTrials * 2;
}

TEST(ChangePoints, ConstantSeriesHasNone) {
  for (const size_t length : {4, 10, 30, 200})
    EXPECT_GE(ComputeDetectionRate(length, {}, 0), 0.98) << length;
  EXPECT_GE(ComputeDetectionRate(50, {}, 0.02), 0.95);
}

TEST(ChangePoints, LocatesSteps) {
  EXPECT_GE(ComputeDetectionRate(20, {10}, 0), 0.95);
  EXPECT_GE(ComputeDetectionRate(60, {20, 45}, 0.02), 0.9);
  EXPECT_GE(ComputeDetectionRate(40, {37}, 0), 0.95);
}

TEST(ChangePoints, IgnoresSingleOutlierJobWithManyRounds) {
  Series series;
  for (int i = 0; i < 30; ++i) {
    series.add_points()->set_value(i / 3 == 4 ? 14 : 10);
    series.mutable_points(i)->set_job(std::to_string(i / 3));
  }
  AddChangePoints(0.01, &series);
  EXPECT_EQ(series.change_points_size(), 0);
}

TEST(ChangePoints, ReportsLabelsAndOsChange) {
  Series series;
  for (int i = 0; i < 8; ++i) {
    Point* point = series.add_points();
    point->set_value(i < 5 ? 10 : 8);
    point->set_os_build(i < 5 ? "old" : "new");
    (*point->mutable_labels())["commit"] = std::to_string(i);
  }
  AddChangePoints(0.01, &series);
  ASSERT_EQ(series.change_points_size(), 1);
  const ChangePoint& change = series.change_points(0);
  EXPECT_EQ(change.outcome(), Comparison::FASTER);
  EXPECT_EQ(change.before().labels().at("commit"), "4");
  EXPECT_EQ(change.after().labels().at("commit"), "5");
  EXPECT_TRUE(change.os_changed());
  EXPECT_THAT(FindLevelShifts(GetPointValues(series), 0.25), ElementsAre());
}

}  // namespace
}  // namespace paddock
