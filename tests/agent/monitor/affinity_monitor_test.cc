#include "agent/monitor/affinity_monitor.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "agent/process/affinity.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

TEST(CountConcurrentThreads, IsAMaximumMatching) {
  const CpuSet first = CpuSet::FromRange({0});
  const CpuSet second = CpuSet::FromRange({1});
  EXPECT_EQ(CountConcurrentThreads({first, first}), 1);
  EXPECT_EQ(CountConcurrentThreads({first, second}), 2);
  EXPECT_EQ(CountConcurrentThreads({first | second, first}), 2);
  EXPECT_EQ(CountConcurrentThreads({first, first, CpuSet::FromRange({0, 1, 2})}), 2);
}

// Checks this process against a pin to CPU 0, with its main thread and one worker on these CPUs.
bool DetectsViolation(const std::string& case_text, uint32_t main_cpu, uint32_t worker_cpu,
                      bool is_base = false) {
  const CpuSet original_mask = GetAffinity(0).value_or(CpuSet());
  SetProcessAffinity(CpuSet::FromRange({main_cpu}));
  std::latch pinned(1);
  std::latch checked(1);
  std::thread worker([&] {
    EXPECT_TRUE(PinCurrentThread(worker_cpu));
    pinned.count_down();
    checked.wait();
  });
  pinned.wait();
  AffinityMonitor monitor(CpuSet::FromRange({0}), testing::ParseTextProto<Case>(case_text));
  monitor.BeginTracking(getpid(), is_base);
  monitor.EndTracking();
  checked.count_down();
  worker.join();
  SetProcessAffinity(original_mask);
  return monitor.GetFirstViolation().has_value();
}

TEST(AffinityMonitor, ExemptsOnlyTheWorkerThreadsOfAnAcceleratorCase) {
  EXPECT_FALSE(DetectsViolation("accelerator: 'gpu'", 0, 1));
  EXPECT_TRUE(DetectsViolation("accelerator: 'gpu'", 1, 0));
  EXPECT_TRUE(DetectsViolation("accelerator: 'xnnpack'", 0, 1));
  EXPECT_TRUE(DetectsViolation("", 0, 1));
}

TEST(AffinityMonitor, ExemptsEachSideOfAComparisonSeparately) {
  EXPECT_TRUE(DetectsViolation("accelerator: 'gpu' base {}", 0, 1, /*is_base=*/true));
  EXPECT_FALSE(DetectsViolation("base { accelerator: 'gpu' }", 0, 1, /*is_base=*/true));
  EXPECT_TRUE(DetectsViolation("base { accelerator: 'gpu' }", 0, 1, /*is_base=*/false));
}

}  // namespace
}  // namespace paddock
