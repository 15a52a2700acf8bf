#include "host/analysis/latency.h"

#include <gtest/gtest.h>

#include "tests/support/text_proto.h"

namespace paddock {
namespace {

TEST(NetMean, ExcludesWarmupAndCpuWaitAndIsAbsentWithoutWaits) {
  Result result;
  SummarizeLatency(
      testing::ParseTextProto<Raw>("launches { warmup_count: 1 latency_ms: [9, 2, 6, 5] "
                                   "cpu_wait_ms: [0, 0, 4, 0] }"),
      &result);
  EXPECT_DOUBLE_EQ(result.latency_ms().net_mean(), 3);
  result.Clear();
  SummarizeLatency(testing::ParseTextProto<Raw>("launches { latency_ms: [2, 6, 5] }"), &result);
  EXPECT_FALSE(result.latency_ms().has_net_mean());
}

}  // namespace
}  // namespace paddock
