#include "common/stats/statistics.h"

#include <gtest/gtest.h>

#include <vector>

namespace paddock {
namespace {

TEST(Statistics, QuantilesInterpolate) {
  const std::vector<double> sorted = {1, 2, 3, 10};
  EXPECT_DOUBLE_EQ(ComputeQuantile(sorted, 0), 1);
  EXPECT_DOUBLE_EQ(ComputeQuantile(sorted, 0.5), 2.5);
  EXPECT_DOUBLE_EQ(ComputeQuantile(sorted, 1), 10);
  EXPECT_FALSE(ComputeMedianInterval(std::vector{1.0}));
}

TEST(ComputeStudentTCriticalValue, MatchesReferenceTable) {
  EXPECT_NEAR(ComputeStudentTCriticalValue(0.05, 1), 12.706, 1e-3);
  EXPECT_NEAR(ComputeStudentTCriticalValue(0.05, 2), 4.303, 1e-3);
  EXPECT_NEAR(ComputeStudentTCriticalValue(0.01, 5), 4.032, 1e-3);
  EXPECT_NEAR(ComputeStudentTCriticalValue(0.001, 30), 3.646, 1e-3);
}

}  // namespace
}  // namespace paddock
