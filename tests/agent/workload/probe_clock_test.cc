#include "agent/workload/probe_clock.h"

#include <gtest/gtest.h>

#include "tests/support/temp_directory.h"

namespace paddock {
namespace {

bool IsProbeClockLow(const char* governor, const char* cap_khz, double requested_ghz,
                     double measured_ghz) {
  const testing::TempDirectory root;
  root.Write("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", governor);
  root.Write("sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq", cap_khz);
  CoreProbe core;
  core.set_max_ghz(2.2656);
  core.set_current_ghz(requested_ghz);
  core.set_measured_ghz(measured_ghz);
  return HasLowProbeClock(core, SystemFiles(root.path()));
}

TEST(ProbeClock, OnlySchedulerLimitIsExempt) {
  EXPECT_FALSE(IsProbeClockLow("schedutil", "2265600", 2.2656, 2.2));
  EXPECT_FALSE(IsProbeClockLow("walt", "2265600", 1.8048, 1.79));
  EXPECT_TRUE(IsProbeClockLow("powersave", "2265600", 1.8048, 1.79));
  EXPECT_TRUE(IsProbeClockLow("walt", "1574400", 1.5744, 1.57));
  EXPECT_TRUE(IsProbeClockLow("walt", "2265600", 2.2656, 1.79));
  EXPECT_TRUE(IsProbeClockLow("walt", "2265600", 1.1904, 1.19));
}

}  // namespace
}  // namespace paddock
