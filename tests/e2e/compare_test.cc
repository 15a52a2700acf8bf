// `paddock compare` and `paddock history`. Where a test expects an outcome, the workloads differ by
// a large factor or a script prints fixed times.
#include <fmt/core.h>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

Json GetOnlyComparison(const ProcessResult& outcome) {
  const Json comparisons = outcome.json().at("comparisons");
  if (comparisons.size() != 1) throw std::runtime_error(::testing::PrintToString(outcome));
  return comparisons[0];
}

// Returns the arguments of a case whose tool is a script that reports `time_ms`.
StringList WriteScriptedCase(Farm& farm, const std::string& time_ms) {
  const std::string program = farm.Write("bench", R"(#!/system/bin/sh
ms=$(cat net.model)
echo "net.model  min = $ms  max = $ms  avg = $ms"
)");
  return {farm.Write("net.model", time_ms),
          "--tool",
          program,
          "--runtime",
          "ncnn",
          "--shape",
          "1x3x8x8"};
}

FARM_TEST(Compare, LoadedModelsInterleaveBlocksOnEachDevice, "2") {
  const ProcessResult outcome =
      farm.RunCliJson({"compare", GetBuildPath("models/tiny-plain.tflite"),
                       GetBuildPath("models/convnet.tflite"), "--profile", "--raw"});
  EXPECT_EQ(outcome.exit_code, 3) << outcome;
  Json job = outcome.json();
  ASSERT_EQ(job["comparisons"].size(), 2);
  EXPECT_EQ(job["summary"]["outcome"], "SLOWER");
  EXPECT_EQ(job["summary"]["devices"], 2);
  Json comparison = job["comparisons"][0];
  EXPECT_EQ(comparison["method"], "blocks");
  EXPECT_LE(comparison["ratio_low"], comparison["ratio"]);
  EXPECT_THAT(comparison["ops"][0]["name"].get<std::string>(), HasSubstr("Convolution"));

  Json result = job["results"][0];
  EXPECT_EQ(result["case"]["compare"]["family_size"], 2);
  EXPECT_EQ(result["base"]["cpus"]["observed"], result["cpus"]["observed"]);
  Json new_launch = result["raw"]["launches"][0];
  Json base_launch = result["base"]["raw"]["launches"][0];
  EXPECT_LT(new_launch["dropped_start_ms"][0], base_launch["dropped_start_ms"].back());
  EXPECT_LT(base_launch["dropped_start_ms"][0], new_launch["dropped_start_ms"].back());
  EXPECT_TRUE(Phone(0).FindProcesses("paddock-runner").empty());
}

FARM_TEST(Compare, DifferentOptionsCompareOutputs, "1") {
  const StringList compare = {"compare",     GetBuildPath("models/tiny-plain.tflite"),
                              "--launches",  "2",
                              "--runs",      "5",
                              "--threshold", "90"};
  const ProcessResult runtimes =
      farm.RunCliJson(Concatenate(compare, {"--base", "runtime=tflite"}));
  EXPECT_EQ(GetOnlyComparison(runtimes)["outputs_changed"], false);
  EXPECT_EQ(runtimes.GetOnlyResult()["base"]["runtime"]["name"], "tflite");
  EXPECT_EQ(runtimes.GetOnlyResult()["latency_ms"]["count"], 10);

  const ProcessResult seeds = farm.RunCliJson(Concatenate(
      compare, {"--new", "seed=5", "--separately", "--atol=0", "--rtol=0", "--fail-on=outputs"}));
  EXPECT_EQ(seeds.exit_code, 3) << seeds;
  EXPECT_EQ(GetOnlyComparison(seeds)["outputs_changed"], true);
  EXPECT_EQ(GetOnlyComparison(seeds)["method"], "launches");
}

FARM_TEST(Compare, CommandsAlternateInBalancedOrder, "1") {
  const ProcessResult outcome =
      farm.RunCliJson({"compare", "--commands", "echo -n a >>/data/local/tmp/log",
                       "echo -n b >>/data/local/tmp/log", "--launches", "8", "--warmup", "0",
                       "--fail-on", "never"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  EXPECT_THAT(Phone(0).Read("/data/local/tmp/log"), ContainsRegex("^(abba|baab){4}$"));
  EXPECT_THAT(GetOnlyComparison(outcome)["notes"].dump(), HasSubstr("cannot stay loaded"));
}

FARM_TEST(Compare, FailedSideIsNamedAndHasNoRatio, "1") {
  const ProcessResult outcome = farm.RunCliJson({"compare", "--commands", "false", "true"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(GetOnlyComparison(outcome)["problem"].get<std::string>(), HasSubstr("BASE: "));
  EXPECT_FALSE(GetOnlyComparison(outcome).contains("ratio"));

  const ProcessResult rejected =
      farm.RunCli({"compare", "--commands", "true", "--new", "cpus=little"});
  EXPECT_EQ(rejected.exit_code, 2);
  EXPECT_THAT(rejected.err, HasSubstr("same cpus"));
}

FARM_TEST(Compare, StoredJobFailureFailsComparison, "1") {
  const std::string passing_suite = "[[case]]\ncommand = ['true']\n";
  const std::string base =
      farm.RunCliChecked({"run", farm.Write("a.toml", passing_suite)}).json().at("job");
  farm.RunCli({"run", farm.Write("b.toml", passing_suite + "[[case]]\ncommand = ['false']\n")});
  const ProcessResult outcome =
      farm.RunCli({"compare", base, "last", "--markdown", "--min-devices=1", "--fail-on=never"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.out, ContainsRegex("false .* was not compared.* is FAILED"));
}

FARM_TEST(Compare, SustainedRunsAreComparedPerLaunch, "1") {
  const ProcessResult outcome =
      farm.RunCliJson({"compare", GetBuildPath("models/convnet.tflite"), "--new", "seed=2",
                       "--sustain", "200ms", "--launches", "2"});
  EXPECT_THAT(GetOnlyComparison(outcome)["notes"].dump(), HasSubstr("cool start"));
  EXPECT_EQ(GetOnlyComparison(outcome)["changes"][0]["name"], "sustained p50");
  EXPECT_EQ(outcome.GetOnlyResult()["launches"], 2);
}

FARM_TEST(Compare, SuitesPairByName, "1") {
  const auto write_suite = [&](const char* file, const char* first, const char* second) {
    return farm.Write(file, fmt::format("command = ['true']\n[[case]]\nname = '{}'\n"
                                        "[[case]]\nname = '{}'\n",
                                        first, second));
  };
  const ProcessResult outcome =
      farm.RunCli({"compare", write_suite("a.toml", "removed", "<b>|@kept"),
                   write_suite("b.toml", "<b>|@kept", "added"), "--launches=2", "--markdown"});
  EXPECT_THAT(outcome.err, HasSubstr("removed is only in BASE"));
  EXPECT_THAT(outcome.err, HasSubstr("added is only in NEW"));
  EXPECT_THAT(outcome.out, HasSubstr(R"(| \<b\>\|@&#8203;kept; 1 thread |)"));
}

FARM_TEST(Compare, BaselineIsLatestValidLabeledResult, "1") {
  const auto run_labeled_job = [&](const char* time_ms, const char* label) {
    return farm.RunCliJson(
        Concatenate({"run", "--label", label}, WriteScriptedCase(farm, time_ms)));
  };
  const std::string first = run_labeled_job("10.00", "branch=main").json().at("job");
  run_labeled_job("20.00", "branch=main");
  run_labeled_job("5.00", "branch=other");
  ASSERT_EQ(run_labeled_job("broken", "branch=main").exit_code, 1);

  const auto run_comparison = [&](const char* time_ms, const StringList& options) {
    return farm.RunCliJson(
        Concatenate(Concatenate({"compare", "--baseline", "branch=main", "--launches=3"}, options),
                    WriteScriptedCase(farm, time_ms)));
  };
  const ProcessResult same = run_comparison("20.00", {"--fail-on", "undecided"});
  EXPECT_EQ(same.exit_code, 0) << same;
  EXPECT_EQ(GetOnlyComparison(same)["outcome"], "SAME");
  EXPECT_EQ(run_comparison("20.00", {"--min-devices", "2"}).exit_code, 4);
  const ProcessResult slower = run_comparison("22.00", {});
  EXPECT_EQ(slower.exit_code, 3);
  EXPECT_NEAR(GetOnlyComparison(slower)["ratio"].get<double>(), 1.1, 1e-9);

  const StringList stored = {"compare", "last", "--baseline", "branch=main"};
  EXPECT_EQ(GetOnlyComparison(farm.RunCliChecked(stored))["outcome"], "UNDECIDED");
  EXPECT_EQ(farm.RunCli(Concatenate(stored, {"--fail-on", "undecided"})).exit_code, 3);
  EXPECT_EQ(farm.RunCli({"compare", first, "last"}).exit_code, 3);
  EXPECT_EQ(farm.RunCli({"compare", "last", "--baseline", "branch=none"}).exit_code, 2);
}

FARM_TEST(History, ReportsCommitsAroundChangePoint, "1") {
  for (int commit = 0; commit < 9; ++commit) {
    const char* time_ms = commit < 5 ? "10.00" : "12.00";
    farm.RunCliJson(Concatenate({"run", "--label", fmt::format("commit=c{}", commit)},
                                WriteScriptedCase(farm, commit == 2 ? "broken" : time_ms)));
  }
  Json series = farm.RunCliChecked({"history", "net"}).json().at("series");
  ASSERT_EQ(series.size(), 1);
  EXPECT_EQ(series[0]["points"].size(), 8);
  EXPECT_THAT(farm.RunCli({"history", "net.model"}).out,
              ContainsRegex("SLOWER \\+20.0% on .*, between commit=c4 and commit=c5"));
  EXPECT_EQ(
      farm.RunCliChecked({"history", "--label", "commit=c1"}).json()["series"][0]["points"].size(),
      1);
  EXPECT_TRUE(farm.RunCliChecked({"history", "--on", "model=none"}).json()["series"].empty());
}

}  // namespace
}  // namespace paddock::testing
