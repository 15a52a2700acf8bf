#include "agent/workload/cpu_wait.h"

#include <gmock/gmock.h>

#include <cstdint>
#include <vector>

namespace paddock {
namespace {

TEST(CpuWait, ParsesSchedstatAndRejectsDisabledCounters) {
  EXPECT_EQ(ParseSchedstat("500 70 3\n").value_or(ThreadCounters()).wait_ns, 70);
  for (const char* text : {"", "0 0 0\n", "1 2", "a b c"}) EXPECT_FALSE(ParseSchedstat(text));
}

TEST(CpuWait, CountsOnlyTimeTakenByOtherPrograms) {
  // Preempted for 400 ns, of which 100 ns preceded the first iteration.
  EXPECT_EQ(EstimateCpuWaitNs({{{700, 400}}, 700}, 1000, 100, 1), 300);
  // Off the CPU without waiting: sleep, or steal time if the thread never slept.
  EXPECT_EQ(EstimateCpuWaitNs({{{600, 0}}, 600}, 1000, 0, 1), 0);
  EXPECT_EQ(EstimateCpuWaitNs({{{600, 0}}, 600, true}, 1000, 0, 1), 400);
  // Two threads on one CPU, also if one of them has exited.
  EXPECT_EQ(EstimateCpuWaitNs({{{500, 500}, {500, 500}}, 1000}, 1000, 0, 1), 0);
  EXPECT_EQ(EstimateCpuWaitNs({{{500, 500}}, 1000, true}, 1000, 0, 1), 0);
  // Two threads on two CPUs, one of them preempted.
  EXPECT_EQ(EstimateCpuWaitNs({{{1000, 0}, {700, 300}}, 1700}, 1000, 0, 2), 300);
}

TEST(CpuWait, IsSubtractedFromTheLongestIterationsDownToTheMinimum) {
  const std::vector<uint64_t> durations_ns = {10, 50, 12, 30};
  EXPECT_THAT(DistributeCpuWait(durations_ns, 0, 10), ::testing::ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(DistributeCpuWait(durations_ns, 30, 10), ::testing::ElementsAre(0, 25, 0, 5));
  EXPECT_THAT(DistributeCpuWait(durations_ns, 99, 10), ::testing::ElementsAre(0, 40, 2, 20));
}

}  // namespace
}  // namespace paddock
