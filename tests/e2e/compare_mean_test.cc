// Comparisons in which only some iterations or launches are slow, and the notes of stored jobs.
#include <fmt/core.h>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

std::string RepeatStep(const std::string& step, int count) {
  std::string pattern;
  for (int i = 0; i < count; ++i) pattern += step + " ";
  return pattern;
}

// pattern_runner.cc describes the patterns.
Json ComparePatterns(Farm& farm, const std::string& base_pattern, const std::string& new_pattern,
                     const StringList& options = {}) {
  return farm
      .RunCliChecked(Concatenate(
          {"compare", farm.Write("base.txt", base_pattern), farm.Write("new.txt", new_pattern),
           "--pack", GetBuildPath("tests/pattern-pack"), "--cpus=1", "--fail-on=never"},
          options))
      .json()
      .at("comparisons")
      .at(0);
}

void ExpectSlowerMean(const Json& comparison) {
  EXPECT_EQ(comparison.at("outcome"), "SLOWER") << comparison;
  EXPECT_THAT(comparison.at("changed").dump(), ::testing::HasSubstr("MEAN")) << comparison;
  EXPECT_GT(comparison.at("mean_ratio"), 1.2) << comparison;
}

FARM_TEST(CompareMean, PeriodicSlowIterationsGiveSlowerOutcome, "1") {
  for (const char* pattern : {"2000 6000", "2000 2000 2000 10000", "2000 2000 2000 2000 12000"}) {
    const Json comparison = ComparePatterns(farm, "2000", pattern);
    ExpectSlowerMean(comparison);
    EXPECT_LE(comparison.at("mean_ratio_low"), comparison.at("mean_ratio"));
    EXPECT_GE(comparison.at("mean_ratio_high"), comparison.at("mean_ratio"));
    EXPECT_THAT(comparison.at("changes").dump(), ::testing::HasSubstr(R"("mean")"));
  }
}

FARM_TEST(CompareMean, HigherMeanIsSlowerWhenTypicalTimeFalls, "1") {
  const Json comparison = ComparePatterns(farm, "2000", "1000 1000 1000 1000 16000");
  ExpectSlowerMean(comparison);
  EXPECT_EQ(comparison.at("changed"), Json::array({"MEAN"}));
  EXPECT_LT(comparison.at("ratio"), 1);
}

FARM_TEST(CompareMean, NetMeanIncludesSleepAndWaitForWorkloadThreads, "1") {
  ExpectSlowerMean(ComparePatterns(farm, "2000", "2000 2000 2000 2000 12000s"));
  ExpectSlowerMean(ComparePatterns(farm, "2000", "2000 2000 2000 2000 6000t"));
}

FARM_TEST(CompareMean, SeparateLaunchesAndSustainedRunsCompareMean, "1") {
  const std::string pattern = "500 500 500 500 3000";
  ExpectSlowerMean(ComparePatterns(farm, "500", pattern, {"--separately"}));
  ExpectSlowerMean(ComparePatterns(farm, "500", pattern, {"--sustain=200ms", "--launches=6"}));
}

FARM_TEST(CompareMean, RareSlowIterationIsNeverSame, "1") {
  const Json comparison = ComparePatterns(farm, "500", RepeatStep("500", 199) + "50000");
  EXPECT_THAT(comparison.at("outcome").get<std::string>(), ::testing::AnyOf("SLOWER", "UNDECIDED"));
  EXPECT_GT(comparison.at("mean_ratio"), 1.05) << comparison;
}

FARM_TEST(CompareMean, OneSlowCommandRunInEightIsNeverSame, "1") {
  const std::string script =
      "f=/data/local/tmp/{0}; echo >>$f; [ $(($(wc -l <$f) % 8)) = 0 ] && sleep {1}; sleep 0.02";
  const Json comparison =
      farm.RunCliChecked({"compare", "--commands", fmt::format(fmt::runtime(script), "base", 0),
                          fmt::format(fmt::runtime(script), "new", 0.4), "--threshold=20",
                          "--fail-on=never"})
          .json()["comparisons"][0];
  EXPECT_NE(comparison.at("outcome"), "SAME") << comparison;
}

FARM_TEST(CompareMean, PreemptionIsSubtractedFromTheNetMean, "1") {
  const Process busy_process({"taskset", "-c", "1", "sh", "-c", "while :; do :; done"});
  const Json latency =
      farm.RunCliChecked({"run", farm.Write("steady.txt", "200"), "--pack",
                          GetBuildPath("tests/pattern-pack"), "--cpus=1", "--launches=3"})
          .GetOnlyResult()
          .at("latency_ms");
  EXPECT_GT(latency.at("mean").get<double>(), 1.3 * latency.at("net_mean").get<double>());
  EXPECT_GE(latency.at("net_mean"), latency.at("min"));
}

FARM_TEST(CompareMean, TwoSamplesGiveNoInterval, "1") {
  const Json latency =
      farm.RunCliChecked({"exec", "--runs=2", "--", "true"}).GetOnlyResult().at("latency_ms");
  EXPECT_FALSE(latency.contains("p50_low") || latency.contains("net_mean_low")) << latency;
  const Json comparison = ComparePatterns(farm, "2000", "2000", {"--launches=2"});
  EXPECT_FALSE(comparison.contains("ratio_low") || comparison.contains("mean_ratio_low"));
  EXPECT_EQ(comparison.at("outcome"), "UNDECIDED");
}

FARM_TEST(CompareMean, StoredJobsReportScreenAndChargingChanges, "1") {
  const Phone phone(0);
  phone.AddProgram("dumpsys", "cat /data/local/tmp/$1");
  const auto set_state = [&](bool is_on) {
    phone.Write("/data/local/tmp/power", is_on
                                             ? "  mWakefulness=Awake\nDisplay Power: state=ON\n"
                                             : "  mWakefulness=Asleep\nDisplay Power: state=OFF\n");
    phone.Write("/data/local/tmp/battery",
                fmt::format("Current Battery Service state:\n  USB powered: {}\n  status: {}\n"
                            "  level: 100\n  scale: 100\n  temperature: 270\n",
                            is_on, is_on ? 2 : 3));
  };
  const StringList run = {"run", GetBuildPath("models/tiny-plain.tflite"), "--runs=200"};
  set_state(true);
  const std::string base_job = farm.RunCliChecked(run).json().at("job");
  set_state(false);
  WaitUntil("the agent's cached state has expired", [&] {
    const Json conditions = farm.RunCliChecked(run).GetOnlyResult().at("conditions");
    return conditions.at("screen_on") == false && conditions.at("charging") == false;
  });
  const std::string notes = farm.RunCliChecked({"compare", base_job, "last", "--fail-on=never"})
                                .json()["comparisons"][0]["notes"]
                                .dump();
  EXPECT_THAT(notes, ::testing::HasSubstr("the screen changed from on to off"));
  EXPECT_THAT(notes, ::testing::HasSubstr("charging changed from on to off"));
}

}  // namespace
}  // namespace paddock::testing
