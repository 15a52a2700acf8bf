// Tests by seeded simulation that the median's interval keeps its coverage under the stopping rule.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <vector>

#include "agent/workload/stopping_rules.h"
#include "common/base/clock.h"
#include "common/stats/statistics.h"
#include "host/analysis/latency.h"

namespace paddock {
namespace {

struct Noise {
  const char* name;
  double launch_sd;            // Standard deviation between launches, on a log scale.
  double drift_sd;             // Standard deviation of the autoregressive drift.
  double outlier_fraction;     // Fraction of iterations that are up to 5 times slower.
  double drift_half_life = 7;  // In iterations; a launch has 20.
  double min_coverage_percent = 93.5;
};

class Coverage : public ::testing::TestWithParam<Noise> {
 protected:
  // One launch of a 5 ms model.
  std::vector<double> SimulateLaunch() {
    const Noise& noise = GetParam();
    const double level = noise.launch_sd * normal_(random_);
    const double decay = std::pow(0.5, 1 / noise.drift_half_life);
    std::vector<double> times(20);
    for (double& time : times) {
      drift_ = decay * drift_ + std::sqrt(1 - decay * decay) * noise.drift_sd * normal_(random_);
      time = 5 * std::exp(level + drift_ + 0.01 * normal_(random_));
      if (uniform_(random_) < noise.outlier_fraction) time *= 1 + 4 * uniform_(random_);
    }
    return times;
  }

  std::mt19937 random_{7};
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
  double drift_ = 0;
};

TEST_P(Coverage, IntervalContainsTrueMedianUnderStoppingRule) {
  std::vector<double> population;
  for (int launch = 0; launch < 20'000; ++launch) {
    for (const double time : SimulateLaunch()) population.push_back(time);
  }
  const double true_median = ComputeMedian(population);

  constexpr int kTrials = 2000;
  constexpr int64_t kLaunchNs = 170 * kNsPerMs;
  int covered = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Raw raw;
    std::vector<double> medians;
    while (!HasEnoughLaunches(medians, {}, raw.launches_size() * kLaunchNs, 600 * kNsPerS)) {
      const std::vector<double> times = SimulateLaunch();
      raw.add_launches()->mutable_latency_ms()->Add(times.begin(), times.end());
      medians.push_back(ComputeMedian(times));
    }
    Result result;
    SummarizeLatency(raw, &result);
    covered += result.latency_ms().p50_low() <= true_median &&
               true_median <= result.latency_ms().p50_high();
  }
  const double coverage = 100.0 * covered / kTrials;
  std::cout << GetParam().name << ": " << coverage << "%\n";
  EXPECT_GE(coverage, GetParam().min_coverage_percent);
  EXPECT_LE(coverage, 99.5);
}

INSTANTIATE_TEST_SUITE_P(
    Method, Coverage,
    ::testing::Values(Noise{"baseline", 0, 0, 0}, Noise{"launches", 0.03, 0, 0},
                      Noise{"near_target_precision", 0.01, 0, 0}, Noise{"outliers", 0.01, 0, 0.1},
                      Noise{"drift", 0.005, 0.02, 0}, Noise{"all", 0.02, 0.02, 0.05},
                      Noise{"slow_drift", 0.005, 0.02, 0, 20, 85}),
    [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace paddock
