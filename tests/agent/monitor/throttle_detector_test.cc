#include "agent/monitor/throttle_detector.h"

#include <gtest/gtest.h>

#include <cstdint>

#include "agent/sensors/vitals.h"
#include "common/base/clock.h"
#include "common/case/cpu_set.h"

namespace paddock {
namespace {

bool IsThrottledAtEnd(double cpu_c, bool is_loaded, double first_khz, double later_khz) {
  ThrottleDetector detector(CpuSet::FromRange({4}), 3e6);
  Vitals vitals;
  vitals[kCpuC] = cpu_c;
  bool throttled = false;
  for (int64_t ms = 0; ms < 1000; ms += 10) {
    const double khz = ms < 100 ? first_khz : later_khz;
    throttled = detector.DetectThrottling({ms * kNsPerMs, khz, 3e6, is_loaded}, vitals).has_value();
  }
  return throttled;
}

TEST(ThrottleDetector, ClockDropCountsOnlyOnLoadedHotCore) {
  EXPECT_TRUE(IsThrottledAtEnd(90, true, 3e6, 2e6));
  EXPECT_FALSE(IsThrottledAtEnd(90, false, 3e6, 2e6));
  EXPECT_FALSE(IsThrottledAtEnd(40, true, 3e6, 2e6));
  EXPECT_FALSE(IsThrottledAtEnd(90, true, 1e6, 2e6));
}

}  // namespace
}  // namespace paddock
