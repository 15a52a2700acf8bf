#include "host/analysis/profile.h"

#include <gtest/gtest.h>

#include "tests/host/analysis/model_results.h"

namespace paddock {
namespace {

TEST(Profile, RanksOperatorsAndTypes) {
  const Result result = BuildResultFromEvents("profile: true", "", R"(events { profiled {
      iterations: 10 inference_ns: 110000000
      ops { name: 'a' type: 'CONV' executions: 10 total_ms: 30 }
      ops { name: 'b' type: 'POOL' executions: 10 total_ms: 45 }
      ops { name: 'bad' type: 'POOL' total_ms: nan }
      ops { name: 'c' type: 'CONV' executions: 10 total_ms: 25 } } })");
  ASSERT_EQ(result.ops_size(), 3);
  EXPECT_EQ(result.ops(0).name(), "b");
  EXPECT_DOUBLE_EQ(result.ops(1).percent(), 30);
  EXPECT_DOUBLE_EQ(result.ops(1).cumulative_percent(), 75);
  EXPECT_DOUBLE_EQ(result.ops(1).ms_per_inference(), 3);
  EXPECT_EQ(result.op_types(0).type(), "CONV");
  EXPECT_EQ(result.op_types(0).op_count(), 2);
  EXPECT_DOUBLE_EQ(result.op_types(0).percent(), 55);
  EXPECT_DOUBLE_EQ(result.profile().ops_ms(), 10);
  EXPECT_DOUBLE_EQ(result.profile().inference_ms(), 11);
  EXPECT_EQ(result.latency_ms().p50(), 1);
}

}  // namespace
}  // namespace paddock
