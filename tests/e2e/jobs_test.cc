// Commands, suites, and the job lifecycle.
#include <csignal>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;

const std::string kPrintAllowedCpus = "grep Cpus_allowed_list /proc/self/status | cut -f2";

FARM_TEST(Exec, RunsOnceByDefault, "1") {
  Json result = farm.RunCliChecked({"exec", "--", "sh", "-c",
                                    "echo >>/data/local/tmp/runs; echo out; echo err >&2"})
                    .GetOnlyResult();
  EXPECT_EQ(result["status"], "OK");
  EXPECT_EQ(result["stdout"], "out\n");
  EXPECT_EQ(result["stderr"], "err\n");
  EXPECT_EQ(result["exit_code"], 0);
  EXPECT_EQ(result["latency_ms"]["count"], 1);
  EXPECT_EQ(Phone(0).Read("/data/local/tmp/runs"), "\n");
}

FARM_TEST(Exec, PinsWithoutTaskset, "1") {
  const auto get_allowed_cpus = [&](const std::string& option, const std::string& value) {
    return farm.RunCliChecked({"exec", option, value, "--", "sh", "-c", kPrintAllowedCpus})
        .GetOnlyResult()["stdout"];
  };
  EXPECT_EQ(get_allowed_cpus("--cpus", "big"), "1\n");
  EXPECT_EQ(get_allowed_cpus("--cpus", "little"), "0\n");
  EXPECT_EQ(get_allowed_cpus("--cpus", "all"), "0-1\n");
  EXPECT_EQ(get_allowed_cpus("--mask", "0x1"), "0\n");
}

FARM_TEST(Exec, PreservesArguments, "1") {
  Json result = farm.RunCliChecked({"exec", "--", "printf", "[%s]", "two words", "it's", "\"q\"",
                                    "", "$(id)", "*", "a,b", "[c,d]", "--json", "é;\n"})
                    .GetOnlyResult();
  EXPECT_EQ(result["stdout"], "[two words][it's][\"q\"][][$(id)][*][a,b][[c,d]][--json][é;\n]");
}

FARM_TEST(Exec, PushedFilesAreInTheWorkingDirectory, "1") {
  const std::string script = farm.Write("tools/show.sh", "#!/system/bin/sh\ncat \"$1\"\n");
  const std::string data = farm.Write("my data's.txt", "content");
  EXPECT_EQ(farm.RunCliChecked(
                    {"exec", "--push", script, "--push", data, "--", "./show.sh", "my data's.txt"})
                .GetOnlyResult()["stdout"],
            "content");
}

FARM_TEST(Exec, SanitizesOutput, "1") {
  const StringList command = {"exec", "--", "printf", "a\\377b\\033[2J"};
  EXPECT_EQ(farm.RunCliChecked(command).GetOnlyResult()["stdout"], "a\uFFFDb\x1b[2J");
  const ProcessResult table = farm.RunCli(command);
  EXPECT_EQ(table.exit_code, 0) << table;
  EXPECT_THAT(table.out + table.err, Not(HasSubstr("\x1b[2J")));
}

FARM_TEST(Exec, FailedCommandHasNoLatency, "1") {
  const ProcessResult outcome =
      farm.RunCliJson({"exec", "--", "sh", "-c", "echo reason >&2; exit 7"});
  EXPECT_EQ(outcome.exit_code, 1);
  Json result = outcome.GetOnlyResult();
  EXPECT_EQ(result["status"], "FAILED");
  EXPECT_EQ(result["exit_code"], 7);
  EXPECT_EQ(result["stderr"], "reason\n");
  EXPECT_FALSE(result.contains("latency_ms"));
}

FARM_TEST(Exec, TimeoutKillsCommandAndChildren, "1") {
  const ProcessResult outcome = farm.RunCliJson(
      {"exec", "--timeout", "0.5s", "--", "sh", "-c", "sleep 9999 & echo began; wait"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.GetOnlyResult()["status"], "TIMEOUT");
  EXPECT_EQ(outcome.GetOnlyResult()["stdout"], "began\n");
  EXPECT_THAT(Phone(0).FindProcesses("sleep 9999"), IsEmpty());
}

FARM_TEST(Exec, SamplesClockAndTemperatureDuringTheRun, "1") {
  const Phone phone(0);
  const BlockingCommand blocking_command(phone);
  // The second sleep leaves time for samples of the new values.
  const std::string job =
      farm.SubmitDetached({"exec", "--", "sh", "-c", BlockingCommand::GetScript() + "; sleep 1"});
  blocking_command.WaitUntilStarted();
  phone.Write("/sys/class/thermal/thermal_zone0/temp", "36500\n");
  phone.Write("/sys/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq", "2900000\n");
  blocking_command.Unblock();

  Json result = farm.RunCliChecked({"watch", job}).GetOnlyResult();
  Json sensors;
  for (Json& sensor : result["sensors"]) sensors[sensor["name"].get<std::string>()] = sensor;
  EXPECT_EQ(sensors["temperature.cpu"]["max"], 36.5) << sensors;
  EXPECT_EQ(sensors["cpu1.clock"]["min"], 2900000) << sensors;
}

FARM_TEST(Suites, SweepsExpandAndPathsAreRelativeToTheFile, "1") {
  farm.Write("suite/net.tflite", ReadFileOrEmpty(GetBuildPath("models/convnet.tflite")));
  const std::string suite = farm.Write("suite/nightly.toml", R"(
      name = "nightly"
      runs = 2
      launches = 1
      warmup = 0
      [[case]]
      model = "net.tflite"
      threads = [1, 2]
      cpus = ["big", "little"]
      [[case]]
      name = "noop"
      command = ["true"])");
  const ProcessResult outcome = farm.RunCliChecked({"run", suite});
  EXPECT_EQ(outcome.json()["name"], "nightly");
  StringList cases;
  for (Json& result : outcome.GetResults(5)) {
    EXPECT_EQ(result["latency_ms"]["count"], 2);
    cases.push_back(result["case"]["name"] == "noop"
                        ? "noop"
                        : result["case"]["threads"].dump() + result["cpus"]["observed"].dump());
  }
  EXPECT_THAT(cases, UnorderedElementsAre("1[0]", "1[1]", "2[0]", "2[1]", "noop"));
}

FARM_TEST(Suites, EachRoundRunsEveryCaseAfterFailure, "1") {
  const std::string suite = farm.Write("suite.toml", R"(
      [[case]]
      command = ["sh", "-c", "printf a >>/data/local/tmp/order; false"]
      [[case]]
      command = ["sh", "-c", "printf b >>/data/local/tmp/order"])");
  const ProcessResult outcome = farm.RunCliJson({"run", suite, "--rounds", "3"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.GetResults(6)[5]["round"], 3);
  EXPECT_EQ(outcome.json()["valid_count"], 3);
  EXPECT_EQ(Phone(0).Read("/data/local/tmp/order"), "ababab");
}

FARM_TEST(Jobs, CanBeDetachedWatchedAndListed, "1") {
  const BlockingCommand blocking_command(Phone(0));
  const std::string job =
      farm.SubmitDetached({"exec", "--", "sh", "-c", BlockingCommand::GetScript()});
  blocking_command.WaitUntilStarted();
  const std::string next_job = farm.SubmitDetached({"exec", "--", "true"});
  EXPECT_EQ(farm.RunCliJson({"show", job}).json()["state"], "RUNNING");
  EXPECT_THAT(farm.RunCliJson({"show", next_job}).json()["results"], IsEmpty())
      << "a device runs one case at a time";

  blocking_command.Unblock();
  EXPECT_EQ(farm.RunCliChecked({"watch", job}).GetOnlyResult()["stdout"], "passed\n");
  farm.RunCliChecked({"watch", next_job});
  Json jobs = farm.RunCliChecked({"jobs"}).json()["jobs"];
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_EQ(jobs[0]["job"], next_job);
  EXPECT_EQ(jobs[1]["job"], job);
  EXPECT_EQ(jobs[1]["state"], "DONE");
}

FARM_TEST(Jobs, ResultsPersistAcrossDaemonRestart, "1") {
  const ProcessResult run = farm.RunCliChecked({"run", GetBuildPath("models/convnet.onnx"),
                                                "--runs", "5", "--warmup", "2", "--launches", "3"});
  const std::string job = run.json()["job"];
  EXPECT_FALSE(run.GetOnlyResult().contains("raw"));
  farm.StopDaemon(SIGKILL);

  EXPECT_EQ(farm.RunCliChecked({"show", job}).json(), run.json());
  Json launches = farm.RunCliChecked({"show", job, "--raw"}).GetOnlyResult()["raw"]["launches"];
  ASSERT_EQ(launches.size(), 3);
  std::vector<double> measured_ms;
  for (Json& launch : launches) {
    EXPECT_EQ(launch["warmup_count"], 2);
    ASSERT_EQ(launch["latency_ms"].size(), 7);
    measured_ms.insert(measured_ms.end(), launch["latency_ms"].begin() + 2,
                       launch["latency_ms"].end());
  }
  std::sort(measured_ms.begin(), measured_ms.end());
  EXPECT_NEAR(run.GetOnlyResult()["latency_ms"]["p50"], measured_ms[7], 1e-6);
}

FARM_TEST(Jobs, CancelStopsUnlimitedRounds, "1") {
  const BlockingCommand blocking_command(Phone(0));
  const std::string job = farm.SubmitDetached(
      {"exec", "--rounds", "0", "--", "sh", "-c", BlockingCommand::GetScript()});
  blocking_command.WaitUntilStarted();
  farm.RunCliChecked({"cancel", job});
  const ProcessResult outcome = farm.RunCliJson({"watch", job});
  EXPECT_EQ(outcome.json()["state"], "CANCELLED");
  EXPECT_EQ(outcome.GetOnlyResult()["status"], "CANCELLED");
  EXPECT_FALSE(blocking_command.IsRunning());
  farm.RunCliChecked({"exec", "--", "true"});
  EXPECT_EQ(blocking_command.GetStartCount(), 1);
}

FARM_TEST(Jobs, SigintLeavesNoDeviceProcess, "2") {
  Process cli = farm.StartCli(
      {"exec", "--json", "--", "sh", "-c", "sleep 9999 & " + BlockingCommand::GetScript()});
  for (const int index : {0, 1}) BlockingCommand(Phone(index)).WaitUntilStarted();
  cli.Signal(SIGINT);
  const ProcessResult outcome = cli.Wait();
  EXPECT_NE(outcome.exit_code, 0);
  EXPECT_EQ(outcome.json()["state"], "CANCELLED");
  for (const int index : {0, 1}) EXPECT_THAT(Phone(index).FindProcesses("sleep"), IsEmpty());
}

}  // namespace
}  // namespace paddock::testing
