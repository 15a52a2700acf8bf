#include "host/analysis/peaks.h"

#include <gmock/gmock.h>

#include <string>

#include "host/domain/device_class.h"
#include "tests/host/analysis/probe_results.h"
#include "tests/support/text_proto.h"

namespace paddock {
namespace {

using ::testing::HasSubstr;
using testing::ParseTextProto;

// Returns the finding details, with `reference_peaks` as the history of CPU 0's core kind at
// unlocked clocks.
std::string GetLowPeakDetails(Result result, const ReferencePeaks& reference_peaks) {
  const PeaksByKind kinds =
      ComputePeaksByKind(BuildProbeResult(FormatProbedCore(0, 1)), MakeTwoClusterDevice());
  CheckPeaks({{kinds.begin()->first, reference_peaks}}, MakeTwoClusterDevice(), &result);
  std::string details;
  for (const Finding& finding : result.findings()) {
    EXPECT_EQ(finding.code(), Finding::LOW_PEAK);
    details += finding.detail();
  }
  return details;
}

TEST(LowPeak, TriggersBelow80PercentOfEitherMedian) {
  const Result result = BuildProbeResult(FormatProbedCore(1, 40));
  EXPECT_EQ(GetLowPeakDetails(result, {}), "");
  EXPECT_EQ(GetLowPeakDetails(result, {.own_gops = {50, 49, 500}, .peer_gops = {10}}), "");
  EXPECT_THAT(
      GetLowPeakDetails(result, {.own_gops = {51, 1, 52}}),
      HasSubstr(
          "CPU 1 peaks at 40.0 G fp32 operations per second, 78% of the median of 51.0 in its "
          "last 3 clean probes:"));
  EXPECT_THAT(GetLowPeakDetails(result, {.own_gops = {40}, .peer_gops = {80}}),
              HasSubstr("per second, 50% of the median of 80.0 on its 1 peer device:"));
}

TEST(LowPeak, ComparesOnlyEquivalentCoresAndConditions) {
  const ReferencePeaks reference_peaks = {.own_gops = {80}, .peer_gops = {80}};
  EXPECT_EQ(
      GetLowPeakDetails(BuildProbeResult(FormatProbedCore(2, 40) + "cores { error: 'refused' }"),
                        reference_peaks),
      "");
  Result locked = BuildProbeResult(FormatProbedCore(0, 40));
  EXPECT_NE(GetLowPeakDetails(locked, reference_peaks), "");
  locked.mutable_conditions()->mutable_clock_lock()->set_method("root");
  EXPECT_EQ(GetLowPeakDetails(locked, reference_peaks), "");
  EXPECT_NE(GetDeviceClassKey(ParseTextProto<Device>("model: 'S22' soc: 'Exynos'")),
            GetDeviceClassKey(ParseTextProto<Device>("model: 'S22' soc: 'Snapdragon'")));
}

TEST(LowPeak, HistoryIncludesOnlyCleanProbes) {
  EXPECT_TRUE(IsCleanProbe(ParseTextProto<Result>("valid: true findings { code: UNMONITORED }")));
  for (const char* text :
       {"valid: false", "valid: true findings { code: BUSY }",
        "valid: true findings { code: CAPPED }", "valid: true findings { code: LOW_PEAK }",
        "valid: true cores { peaks { disturbed: true } }"}) {
    EXPECT_FALSE(IsCleanProbe(ParseTextProto<Result>(text))) << text;
  }
}

}  // namespace
}  // namespace paddock
