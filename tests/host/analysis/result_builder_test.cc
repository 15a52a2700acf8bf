#include "host/analysis/result_builder.h"

#include <gtest/gtest.h>

#include <string>

#include "tests/host/analysis/probe_results.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using testing::ParseTextProto;

Result BuildModelResult(const std::string& end) {
  const auto batch = ParseTextProto<EventBatch>(R"(
    events { started { cpus: 1 sensors { name: "clock" } } }
    events { launched { load_ns: 3000000 } }
    events { iterations { warmup: true start_ns: 0 duration_ns: 9000000 } }
    events { iterations { start_ns: [10000000, 11000000] duration_ns: [1000000, 3000000] } }
    events { samples { at_ns: [1000000, 12000000] values: [300, 900] } }
    events { samples { sensor: 5 at_ns: 1 values: 1 } }
  )" + end);
  ResultBuilder builder;
  for (const Event& event : batch.events()) builder.Add(event);
  return builder.Build(ParseTextProto<Case>("model {} threads: 1"), Device());
}

TEST(ResultBuilder, ExcludesWarmupFromLatencyAndSensors) {
  const Result result = BuildModelResult("events { ended { status: OK } }");
  EXPECT_TRUE(result.valid());
  EXPECT_EQ(result.latency_ms().count(), 2);
  EXPECT_DOUBLE_EQ(result.latency_ms().p50(), 2);
  EXPECT_DOUBLE_EQ(result.first_inference_ms(), 9);
  EXPECT_DOUBLE_EQ(result.load_ms(), 3);
  EXPECT_FALSE(result.has_prepare_ms());
  EXPECT_DOUBLE_EQ(result.sensors(0).min(), 900);
}

TEST(ResultBuilder, UserModeCountsHaveLabeledEffectiveClock) {
  const Result result = BuildModelResult(R"(
    events { iterations { start_ns: 20000000 duration_ns: 1000000 cycles: 2000000
                          counted_ns: 1000000 counted_user_mode_only: true } }
    events { ended { status: OK } })");
  EXPECT_DOUBLE_EQ(result.counters().effective_ghz(), 2);
  EXPECT_TRUE(result.counters().user_mode_only());
}

TEST(ResultBuilder, FailureDiscardsMetricsAndTimeoutRetainsThem) {
  const Result failed = BuildModelResult("events { ended { status: FAILED } }");
  EXPECT_FALSE(failed.has_latency_ms() || failed.has_load_ms() || failed.valid());
  const Result timed_out = BuildModelResult("events { ended { status: TIMEOUT } }");
  EXPECT_EQ(timed_out.latency_ms().count(), 2);
  EXPECT_FALSE(timed_out.valid());
}

TEST(ResultBuilder, ProbeAllowsMixedCoresAndDiscardsMetricsOnFailure) {
  const std::string report =
      FormatProbedCore(0, 10) + "cores { cpu: 2 error: 'refused' } groups {}";
  const Result result = BuildProbeResult(report);
  EXPECT_TRUE(result.valid() && result.findings().empty());
  EXPECT_EQ(result.cores_size(), 2);
  for (const char* status : {"FAILED", "LOST"}) {
    const Result failed = BuildProbeResult(report, status);
    EXPECT_TRUE(failed.cores().empty() && failed.groups().empty());
  }
}

TEST(ResultBuilder, ProbeDiscardsNonFiniteValues) {
  const Result result = BuildProbeResult(R"(
    cores {
      min_ghz: nan max_ghz: inf current_ghz: -inf measured_ghz: nan cycle_ns: inf counter_mhz: nan
      on_cpu_share: nan peaks { gops: inf } peaks { gops: 2 } peaks { ops_per_cycle: nan }
      memory { latency_ns: nan } memory { read_gb_s: 3 }
    }
    groups { peak { gops: nan } } groups { name: "chip" scaling: inf })");
  EXPECT_EQ(result.cores(0).ShortDebugString(), "peaks { gops: 2 } memory { read_gb_s: 3 }");
  ASSERT_EQ(result.groups_size(), 1);
  EXPECT_EQ(result.groups(0).ShortDebugString(), "name: \"chip\"");
}

}  // namespace
}  // namespace paddock
