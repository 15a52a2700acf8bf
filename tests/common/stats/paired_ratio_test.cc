// Tests the statistics of paired comparisons, mostly by seeded simulation.
#include "common/stats/paired_ratio.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <random>

#include "common/stats/statistics.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using testing::ParseTextProto;

constexpr int kTrials = 1000;

struct OutcomeCounts {
  int covered = 0;
  int slower = 0;
  int faster = 0;
};

// Adds pairs until the ratio is conclusive or `max_pairs` is reached, as the agent does.
OutcomeCounts SimulateComparisons(double ratio, double sigma, double outlier_fraction,
                                  size_t max_pairs, const CompareOptions& options = {}) {
  std::mt19937_64 random(7);
  std::normal_distribution<double> noise(0, sigma);
  std::bernoulli_distribution is_outlier(outlier_fraction);
  OutcomeCounts counts;
  for (int trial = 0; trial < kTrials; ++trial) {
    Pairing pairs;
    const auto pair_count = [&] { return static_cast<size_t>(pairs.log_ratios_size()); };
    const auto stops_early = [&] {
      return IsConclusive(pairs, options) ||
             (pair_count() >= max_pairs / 3 && !IsChangePlausible(pairs, options));
    };
    while (pair_count() < max_pairs && (options.has_pairs() || !stops_early())) {
      pairs.add_log_ratios(std::log(ratio) + noise(random) * (is_outlier(random) ? 8 : 1));
    }
    const RatioEstimate estimate = EstimateRatios(pairs, options).typical;
    const auto [low, high] = estimate.interval.value_or(Interval());
    const Comparison::Outcome outcome = ClassifyRatio(estimate.ratio, low, high, 0.01);
    counts.covered += low <= ratio && ratio <= high ? 1 : 0;
    counts.slower += outcome == Comparison::SLOWER ? 1 : 0;
    counts.faster += outcome == Comparison::FASTER ? 1 : 0;
  }
  return counts;
}

TEST(PairedRatio, CoverageHoldsWithEarlyStopping) {
  for (const double ratio : {1.0, 1.01, 1.03}) {
    for (const double outlier_fraction : {0.0, 0.1}) {
      EXPECT_GE(SimulateComparisons(ratio, 0.01, outlier_fraction, 45).covered, 950) << ratio;
    }
  }
  EXPECT_GE(SimulateComparisons(1.01, 0.03, 0, 100).covered, 950);
}

TEST(PairedRatio, FixedPairCountUsesUnadjustedInterval) {
  const int covered =
      SimulateComparisons(1, 0.02, 0, 10, ParseTextProto<CompareOptions>("pairs: 10")).covered;
  EXPECT_NEAR(covered, 950, 25);
}

TEST(PairedRatio, DetectsThreePercentWithFewFalsePositives) {
  for (const double sigma : {0.005, 0.02, 0.1}) {
    const OutcomeCounts same = SimulateComparisons(1, sigma, 0.05, 45);
    EXPECT_LE(same.slower + same.faster, 25) << sigma;
  }
  EXPECT_GE(SimulateComparisons(1.03, 0.015, 0.05, 45).slower, 980);
  EXPECT_GE(SimulateComparisons(0.97, 0.015, 0.05, 45).faster, 980);
}

TEST(PairedRatio, LargeFamilyWidensIntervals) {
  const OutcomeCounts same = SimulateComparisons(
      1, 0.05, 0, 6, ParseTextProto<CompareOptions>("pairs: 6 family_size: 50"));
  EXPECT_LE(same.slower + same.faster, 4);
}

TEST(Outcome, DependsOnIntervalAndThreshold) {
  EXPECT_EQ(ClassifyRatio(1.02, 1.001, 1.04, 0.01), Comparison::SLOWER);
  EXPECT_EQ(ClassifyRatio(0.98, 0.96, 0.999, 0.01), Comparison::FASTER);
  EXPECT_EQ(ClassifyRatio(1.005, 1.002, 1.008, 0.01), Comparison::SAME);
  EXPECT_EQ(ClassifyRatio(1.008, 1.002, 1.014, 0.01), Comparison::UNDECIDED);
  EXPECT_EQ(ClassifyRatio(1.05, 0.99, 1.11, 0.01), Comparison::UNDECIDED);
}

TEST(Decision, CombinesBothStatistics) {
  const auto decide_outcome = [](double typical, double mean, double mean_margin = 0.002) {
    return DecideOutcome({MakeRatioEstimate(typical, 0.002), MakeRatioEstimate(mean, mean_margin)},
                         0.01);
  };
  EXPECT_EQ(decide_outcome(1, 1).outcome, Comparison::SAME);
  EXPECT_EQ(decide_outcome(1, 1, 0.05).outcome, Comparison::UNDECIDED);
  EXPECT_EQ(decide_outcome(1, 0.9).outcome, Comparison::FASTER);
  EXPECT_EQ(decide_outcome(0.9, 1.1, 0.5).outcome, Comparison::UNDECIDED);
  EXPECT_EQ(decide_outcome(0.9, 1.1).outcome, Comparison::SLOWER);
  EXPECT_THAT(decide_outcome(0.9, 1.1).changed, ::testing::ElementsAre(Comparison::MEAN));
  EXPECT_THAT(decide_outcome(1.1, 0.9).changed, ::testing::ElementsAre(Comparison::TYPICAL));
}

// Counts the outcomes of 200 comparisons, in which a side's launch is twice as slow with the given
// probability.
std::map<Comparison::Outcome, int> SimulateSlowLaunches(double base_probability,
                                                        double new_probability) {
  std::mt19937_64 random(3);
  std::normal_distribution<double> noise(1, 0.002);
  std::map<Comparison::Outcome, int> counts;
  const auto draw_time_ms = [&](double probability) {
    return noise(random) * (std::bernoulli_distribution(probability)(random) ? 2 : 1);
  };
  for (int trial = 0; trial < 200; ++trial) {
    Pairing pairing;
    while (pairing.log_ratios_size() < 60 && !IsConclusive(pairing, {})) {
      pairing.add_base_mean_ms(draw_time_ms(base_probability));
      pairing.add_new_mean_ms(draw_time_ms(new_probability));
      pairing.add_log_ratios(
          std::log(*pairing.new_mean_ms().rbegin() / *pairing.base_mean_ms().rbegin()));
    }
    ++counts[DecideOutcome(EstimateRatios(pairing, {}), 0.01).outcome];
  }
  return counts;
}

TEST(MeanRatio, SlowLaunchesPreventSameWithoutFalsePositives) {
  EXPECT_EQ(SimulateSlowLaunches(0, 0)[Comparison::SAME], 200);
  // 4% of comparisons sample no slow launch in 24 pairs.
  EXPECT_LE(SimulateSlowLaunches(0, 0.125)[Comparison::SAME], 14);
  auto unchanged = SimulateSlowLaunches(0.125, 0.125);
  EXPECT_LE(unchanged[Comparison::SLOWER] + unchanged[Comparison::FASTER], 10);
}

}  // namespace
}  // namespace paddock
