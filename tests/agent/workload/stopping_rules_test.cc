#include "agent/workload/stopping_rules.h"

#include <gtest/gtest.h>

#include <vector>

#include "common/base/clock.h"

namespace paddock {
namespace {

TEST(Method, WarmupContinuesWhileLatencyDecreases) {
  EXPECT_FALSE(IsWarmupComplete(std::vector{9.0, 7.0, 6.0, 6.0}, 80 * kNsPerMs));
  EXPECT_TRUE(IsWarmupComplete(std::vector{9.0, 7.0, 6.0, 6.0, 6.1}, 100 * kNsPerMs));
  EXPECT_TRUE(IsWarmupComplete(std::vector{9.0}, kNsPerS));
}

TEST(Method, LaunchesStopAtPrecisionBudgetOrDeadline) {
  const std::vector<double> low_variance(6, 5.0);
  const std::vector<double> high_variance = {4, 5, 6, 4, 5, 6};
  const LaunchGoal long_budget{.budget_ns = 60 * kNsPerS};
  EXPECT_TRUE(HasEnoughLaunches(low_variance, long_budget, kNsPerS, 600 * kNsPerS));
  EXPECT_FALSE(HasEnoughLaunches(high_variance, long_budget, kNsPerS, 600 * kNsPerS));
  EXPECT_TRUE(HasEnoughLaunches(high_variance, long_budget, 59 * kNsPerS, 600 * kNsPerS));
  EXPECT_TRUE(HasEnoughLaunches(std::vector{5.0}, long_budget, 10 * kNsPerS, 15 * kNsPerS));
}

}  // namespace
}  // namespace paddock
