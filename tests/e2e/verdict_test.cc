// The exit status, `watch`, `jobs`, JSON and the exports all report the daemon's one verdict.
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <map>

#include "tests/e2e/harness/farm.h"
#include "tests/support/shared_data.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;

// Submits `command`, and checks every report of the job. `cause` is a part of a failure's message.
void ExpectVerdictEverywhere(Farm& farm, const StringList& command, const std::string& verdict,
                             const std::string& cause = "") {
  SCOPED_TRACE(::testing::PrintToString(command));
  const int exit_status =
      std::map<std::string, int>{{"PASS", 0}, {"FAIL", 1}, {"REGRESSION", 3}, {"FARM_ERROR", 4}}.at(
          verdict);
  const ProcessResult submitted = farm.RunCliJson(command);
  ASSERT_EQ(submitted.exit_code, exit_status) << submitted;
  EXPECT_EQ(submitted.json().at("verdict"), verdict);
  EXPECT_THAT(submitted.json().at("failures").dump(), HasSubstr(cause));

  const ProcessResult watched = farm.RunCli({"watch", "last"});
  EXPECT_EQ(watched.exit_code, exit_status) << watched;
  EXPECT_THAT(watched.out, HasSubstr("Verdict: " + verdict));
  EXPECT_THAT(watched.out, HasSubstr(cause));
  EXPECT_THAT(farm.RunCli({"jobs", "--limit=1"}).out, HasSubstr(verdict));
  for (const char* format : {"junit", "markdown", "html"}) {
    const std::string text = farm.RunCli({"export", "last", "--format", format}).out;
    EXPECT_THAT(absl::StrReplaceAll(text, {{"\\", ""}}),
                ::testing::AllOf(HasSubstr(verdict), HasSubstr(cause)));
    if (format != std::string("junit")) continue;
    EXPECT_EQ(text.contains("<failure ") || text.contains("<error "), verdict != "PASS") << text;
  }
}

// A suite whose cases have the given names, and report the given times in milliseconds.
std::string WriteTimedSuite(Farm& farm, const std::string& file_stem,
                            const std::map<std::string, std::string>& times_ms) {
  farm.Write("bench", R"(#!/system/bin/sh
model=$(echo *.model)
ms=$(cat $model)
echo "$model  min = $ms  max = $ms  avg = $ms"
)");
  std::string suite = "tool = 'bench'\nruntime = 'ncnn'\nshape = '1x3x8x8'\n";
  for (const auto& [name, time_ms] : times_ms) {
    const std::string model = fmt::format("{}-{}.model", file_stem, name);
    farm.Write(model, time_ms);
    suite += fmt::format("[[case]]\nname = '{}'\nmodel = '{}'\n", name, model);
  }
  return farm.Write(file_stem + ".toml", suite);
}

FARM_TEST(Verdict, AllReportsAgree, "1") {
  ExpectVerdictEverywhere(farm, {"exec", "--", "true"}, "PASS");
  ExpectVerdictEverywhere(farm, {"exec", "--", "false"}, "FAIL", "1 result is FAILED");

  const StringList compare = {"compare", "--launches=3",
                              WriteTimedSuite(farm, "base", {{"a", "10"}})};
  const std::string slower = WriteTimedSuite(farm, "slower", {{"a", "20"}});
  const std::string faster = WriteTimedSuite(farm, "faster", {{"a", "5"}});
  const std::string added = WriteTimedSuite(farm, "added", {{"a", "10"}, {"b", "10"}});
  const std::string broken = WriteTimedSuite(farm, "broken", {{"a", "unreadable"}});
  const std::vector<std::tuple<StringList, std::string, std::string>> scenarios = {
      {{slower}, "REGRESSION", "is SLOWER"},
      {{slower, "--fail-on=never"}, "PASS", ""},
      {{faster}, "PASS", ""},
      {{faster, "--fail-on=faster"}, "REGRESSION", "is FASTER"},
      {{faster, "--min-devices=2"}, "FARM_ERROR", "--min-devices is 2,"},
      {{added, "--min-devices=1"}, "PASS", ""},
      {{added, "--fail-on=not-compared"}, "REGRESSION", "it has no baseline"},
      {{broken, "--fail-on=never"}, "FAIL", "nothing was compared"}};
  for (const auto& [arguments, verdict, cause] : scenarios) {
    ExpectVerdictEverywhere(farm, Concatenate(compare, arguments), verdict, cause);
  }
  EXPECT_THAT(farm.RunCli(Concatenate(compare, {added})).out,
              ::testing::ContainsRegex("WARNING: b .* was not compared: it has no baseline"));
  const std::string detached =
      farm.SubmitDetached(Concatenate(compare, {faster, "--fail-on=faster"}));
  EXPECT_EQ(farm.WaitForJob(detached).exit_code, 3);
}

FARM_TEST(Verdict, ComparisonWithAllCasesSkippedFails, "1") {
  const std::string model = GetBuildPath("models/tiny-plain.tflite");
  ExpectVerdictEverywhere(
      farm, {"compare", model, model, "--accelerator=gpu", "--skip-unsupported", "--fail-on=never"},
      "FAIL", "nothing was compared");
}

FARM_TEST(Verdict, StoredComparisonReportsBaselineAndUnpairedCase, "1") {
  const Json base_job = farm.RunCliChecked({"run", WriteTimedSuite(farm, "base", {{"a", "10"}}),
                                            "--label=branch=main"})
                            .json()
                            .at("job");
  farm.RunCliChecked({"run", WriteTimedSuite(farm, "new", {{"a", "10"}, {"b", "10"}})});
  for (const StringList& compare : {StringList{"compare", base_job, "last"},
                                    StringList{"compare", "last", "--baseline=branch=main"}}) {
    Json job = farm.RunCliChecked(compare).json();
    EXPECT_EQ(job["verdict"], "PASS");
    EXPECT_EQ(job["summary"]["not_compared"], 1);
    EXPECT_EQ(job["comparisons"][0]["baseline_job"], base_job);
    EXPECT_EQ(job["comparisons"][1]["problem"], "it has no baseline");
    EXPECT_EQ(farm.RunCli(Concatenate(compare, {"--fail-on=not-compared"})).exit_code, 3);
  }
  EXPECT_EQ(farm.RunCli({"watch", "last"}).exit_code, 0);
}

FARM_TEST(Verdict, LastSkipsScheduledAndDoctorJobs, "1") {
  EXPECT_THAT(farm.RunCli({"show", "last"}).err, HasSubstr("there is no job yet"));
  const Json own_job = farm.RunCliChecked({"exec", "--", "true"}).json().at("job");
  farm.RunCli({"doctor"});
  farm.RunCliChecked(
      {"schedule", farm.Write("a.toml", "[[case]]\ncommand = ['true']\n"), "--every=1s"});
  WaitUntil("the schedule has submitted a job",
            [&] { return farm.RunCliChecked({"jobs"}).json()["jobs"].size() >= 3; });
  EXPECT_EQ(farm.RunCliChecked({"show", "last"}).json().at("job"), own_job);
}

void ExpectChangedOutputsToFailEverywhere(Farm& farm) {
  const std::filesystem::path cases = GetSharedPath("cases/gate");
  farm.RunCliChecked(
      {"run", cases / "named.toml", "--label=branch=main", "--runs=5", "--launches=1"});
  // With this threshold, only the outputs can fail the gate.
  ExpectVerdictEverywhere(farm,
                          {"compare", cases / "named_wrong_output.toml", "--baseline=branch=main",
                           "--fail-on=outputs", "--threshold=90", "--launches=3"},
                          "REGRESSION", "has changed outputs");
}

TEST(Verdict, ChangedOutputsFailEverywhere) {
  REQUIRE_SHARED_DATA();
  RunInFarm("1", ExpectChangedOutputsToFailEverywhere);
}

}  // namespace
}  // namespace paddock::testing
