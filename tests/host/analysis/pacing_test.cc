#include "host/analysis/pacing.h"

#include <gtest/gtest.h>

#include <ctime>

namespace paddock {
namespace {

TEST(Sustained, DetectsSlowdownWithoutSensorData) {
  for (const double later_ms : {10.0, 15.0}) {
    Raw raw;
    RawLaunch* launch = raw.add_launches();
    for (int ms = 0; ms <= 100'000; ms += 20) {
      launch->add_start_ms(ms);
      launch->add_latency_ms(ms < 40'000 ? 10 : later_ms);
    }
    Result result;
    SummarizeSustained(raw, &result);
    EXPECT_EQ(result.sustained().burst_p50_ms(), 10);
    EXPECT_EQ(result.sustained().sustained_p50_ms(), later_ms);
    EXPECT_EQ(result.sustained().has_time_to_throttle_s(), later_ms == 15);
    EXPECT_EQ(result.sustained().time_to_throttle_s(), later_ms == 15 ? 40 : 0);
  }
}

}  // namespace
}  // namespace paddock
