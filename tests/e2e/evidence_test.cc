// Positive and negative tests of each finding; cooldown, safety limits and pacing. Android programs
// are synthetic stubs.
#include <sched.h>

#include <csignal>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string kBigPolicyDirectory = "/sys/devices/system/cpu/cpu1/cpufreq/";
const std::string kCpuTemperaturePath = "/sys/class/thermal/thermal_zone0/temp";
const std::string kBatteryDirectory = "/sys/class/power_supply/battery/";

std::string GetTinyModelPath() { return GetBuildPath("models/tiny-plain.tflite"); }

StringList GetFindingCodes(Json result) {
  StringList codes;
  for (Json& finding : result["findings"]) codes.push_back(finding["code"]);
  return codes;
}

Json FindSensor(Json result, const std::string& name) {
  for (Json& sensor : result["sensors"]) {
    if (sensor["name"] == name) return sensor;
  }
  return nullptr;
}

Json RunTinyModel(Farm& farm, StringList options = {}) {
  options.insert(options.begin(), {"run", GetTinyModelPath(), "--runs", "5", "--warmup", "1"});
  return farm.RunCliJson(options).GetOnlyResult();
}

// Runs a command that continues for 1.5 s after `change` returns, and returns its result.
Json RunCommandWithChange(Farm& farm, const std::function<void()>& change,
                          const std::string& prefix = "") {
  const BlockingCommand blocking_command(Phone(0));
  const std::string job = farm.SubmitDetached(
      {"exec", "--", "sh", "-c", prefix + BlockingCommand::GetScript() + "; sleep 1.5"});
  blocking_command.WaitUntilStarted();
  change();
  blocking_command.Unblock();
  Json result = farm.RunCliJson({"watch", job}).GetOnlyResult();
  EXPECT_EQ(blocking_command.GetStartCount(), 1) << "a command is never repeated";
  return result;
}

void MoveToCpu(pid_t thread, int cpu) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  CPU_SET(cpu, &mask);
  ASSERT_EQ(sched_setaffinity(thread, sizeof mask, &mask), 0);
}

// `dumpsys NAME` prints the file of that name.
void SetDumpsysOutput(const Phone& phone, const std::string& name, const std::string& text) {
  phone.Write("/data/local/tmp/" + name, text);
  phone.AddProgram("dumpsys", "cat /data/local/tmp/$1");
}

// The host's cores are real, so retry until a run has no background load.
FARM_TEST(Findings, SerialIdleRunHasNoFindings, "1") {
  WaitUntil("a run is neither BUSY nor NOISY", [&] {
    return GetFindingCodes(
               farm.RunCliChecked({"exec", "--runs", "6", "--", "sleep", "0.1"}).GetOnlyResult())
        .empty();
  });
}

FARM_TEST(Findings, CleanModelRunHasNoDeviceFindings, "1") {
  Json result = farm.RunCliChecked({"run", GetBuildPath("models/convnet.tflite")}).GetOnlyResult();
  EXPECT_THAT(GetFindingCodes(result), ::testing::IsSubsetOf({"BUSY", "NOISY"}));
  EXPECT_EQ(result["mode"], "burst");
  EXPECT_GE(result["launches"], 3);
  EXPECT_EQ(result["attempt"], 1);
  EXPECT_EQ(result["conditions"]["waited_ms"], 0);
  EXPECT_THAT(result["conditions"]["unread"], Contains("battery.charge"));
  EXPECT_EQ(FindSensor(result, "cpu1.cap")["source"], kBigPolicyDirectory + "scaling_max_freq");
}

FARM_TEST(Findings, MigratedChildReportsAffinityLost, "1") {
  Json result = RunCommandWithChange(
      farm,
      [] {
        // The shell's command line has $((9998 + 1)), so only the child matches.
        MoveToCpu(Phone(0).WaitForProcess("sleep 9999"), 0);
      },
      "sleep $((9998 + 1)) & ");
  EXPECT_THAT(GetFindingCodes(result), Contains("AFFINITY_LOST"));
  EXPECT_EQ(result["status"], "OK");
  EXPECT_EQ(result["valid"], false);
}

FARM_TEST(Findings, ModelIsRetriedAfterAffinityLoss, "1") {
  const std::string job =
      farm.SubmitDetached({"run", GetTinyModelPath(), "--sustain", "2s", "--rate", "100"});
  MoveToCpu(Phone(0).WaitForProcess("paddock-runner"), 0);
  Json result = farm.RunCliChecked({"watch", job, "--raw"}).GetOnlyResult();
  EXPECT_EQ(result["cpus"]["observed"], Json({1}));
  ASSERT_EQ(result["attempts"].size(), 1);
  EXPECT_THAT(GetFindingCodes(result["attempts"][0]), Contains("AFFINITY_LOST"));
  EXPECT_THAT(result["attempts"][0]["raw"]["launches"], Not(IsEmpty()));
  EXPECT_THAT(farm.RunCli({"show", job}).out, HasSubstr("attempt 1 was INVALID"));
}

FARM_TEST(Findings, LoweredCapReportsThrottled, "1") {
  Json result = RunCommandWithChange(
      farm, [] { Phone(0).Write(kBigPolicyDirectory + "scaling_max_freq", "2700000\n"); });
  EXPECT_THAT(GetFindingCodes(result), Contains("THROTTLED"));
  EXPECT_EQ(result["valid"], false);
  EXPECT_EQ(FindSensor(result, "cpu1.cap")["min"], 2700000);
}

FARM_TEST(Findings, IdleGovernorAndOtherClusterCapAreNotThrottling, "1") {
  Json result = RunCommandWithChange(farm, [] {
    Phone(0).Write(kBigPolicyDirectory + "scaling_cur_freq", "0300000\n");
    Phone(0).Write("/sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq", "0900000\n");
  });
  EXPECT_EQ(result["valid"], true) << result["findings"];
}

FARM_TEST(Findings, ThrottledModelRetriesAreBounded, "1") {
  Phone(0).Write(kBigPolicyDirectory + "scaling_max_freq", "2700000\n");
  Phone(0).Write(kCpuTemperaturePath, "85000\n");
  Json result = RunTinyModel(farm, {"--cool-timeout", "0"});
  EXPECT_THAT(GetFindingCodes(result), Contains("THROTTLED"));
  EXPECT_EQ(result["attempts"].size(), 2);
  EXPECT_EQ(RunTinyModel(farm, {"--cool-timeout", "0", "--retries", "0"})["attempt"], 1);
}

FARM_TEST(Findings, PermanentCapOnlyWarns, "1") {
  Phone(0).Write(kBigPolicyDirectory + "scaling_max_freq", "1800000\n");
  Json result = RunTinyModel(farm);
  EXPECT_THAT(GetFindingCodes(result), Contains("CAPPED"));
  EXPECT_EQ(result["valid"], true);
}

FARM_TEST(Findings, ClockDropOnHotCoreReportsThrottled, "1") {
  const std::string job = farm.SubmitDetached(
      {"run", GetBuildPath("models/convnet.tflite"), "--launches", "20", "--retries", "0"});
  Phone(0).WaitForProcess("paddock-runner");
  Phone(0).Write(kCpuTemperaturePath, "85000\n");
  Phone(0).Write(kBigPolicyDirectory + "scaling_cur_freq", "1000000\n");
  EXPECT_THAT(GetFindingCodes(farm.RunCliJson({"watch", job}).GetOnlyResult()),
              Contains("THROTTLED"));
}

FARM_TEST(Findings, HaltedCoreReportsAffinityLost, "1") {
  Json result = RunCommandWithChange(
      farm, [] { Phone(0).Write("/sys/devices/system/cpu/core_ctl_isolated", "1\n"); });
  EXPECT_THAT(GetFindingCodes(result), Contains("AFFINITY_LOST"));
}

FARM_TEST(Findings, SuspendIsDetected, "1") {
  const std::string count = "/sys/power/suspend_stats/success";
  Phone(0).Write(count, "3\n");
  EXPECT_EQ(RunTinyModel(farm)["valid"], true);
  Json result = RunCommandWithChange(farm, [&] { Phone(0).Write(count, "4\n"); });
  EXPECT_THAT(GetFindingCodes(result), Contains("SUSPENDED"));
  EXPECT_EQ(result["valid"], false);
}

FARM_TEST(Findings, CompetingProcessReportsBusy, "1") {
  const Process busy_process({"taskset", "2", "sh", "-c", "while :; do :; done"});
  Json result = farm.RunCliChecked({"run", GetBuildPath("models/convnet.tflite")}).GetOnlyResult();
  EXPECT_THAT(GetFindingCodes(result), Contains("BUSY"));
  EXPECT_GT(FindSensor(result, "other_load")["max"], 0);
}

FARM_TEST(Findings, HighVarianceReportsNoisy, "1") {
  const std::string alternating_script = "if rm odd 2>/dev/null; then sleep 0.3; else : >odd; fi";
  EXPECT_THAT(GetFindingCodes(
                  farm.RunCliChecked({"exec", "--runs", "4", "--", "sh", "-c", alternating_script})
                      .GetOnlyResult()),
              Contains("NOISY"));
}

FARM_TEST(Findings, ThreadAndCoreMismatchWarns, "1") {
  EXPECT_THAT(GetFindingCodes(RunTinyModel(farm, {"--cpus", "1", "--threads", "2"})),
              Contains("OVERSUBSCRIBED"));
  EXPECT_THAT(GetFindingCodes(RunTinyModel(farm, {"--cpus", "all"})), Contains("MIXED_CORES"));
  const StringList matched_codes =
      GetFindingCodes(RunTinyModel(farm, {"--cpus", "all", "--threads", "2"}));
  EXPECT_THAT(matched_codes, Not(Contains("MIXED_CORES")));
  EXPECT_THAT(matched_codes, Not(Contains("OVERSUBSCRIBED")));
}

FARM_TEST(Findings, UnreadableSensorReportsUnmonitored, "1") {
  Phone(0).Write(kCpuTemperaturePath, "-274000\n");
  Json result = RunTinyModel(farm);
  EXPECT_THAT(GetFindingCodes(result), Contains("UNMONITORED"));
  EXPECT_EQ(FindSensor(result, "temperature.cpu"), nullptr);
  EXPECT_EQ(result["valid"], true);
}

FARM_TEST(Pinning, HaltedCoreIsRejectedAfterTimeout, "1") {
  const Phone phone(0);
  phone.Write("/sys/devices/system/cpu/cpu0/isolate", "0\n");
  phone.Write("/sys/devices/system/cpu/cpu1/isolate", "1\n");
  Json rejected = RunTinyModel(farm, {"--cpus", "big"});
  EXPECT_EQ(rejected["status"], "FAILED");
  EXPECT_THAT(rejected["error"], HasSubstr("the usable CPUs are 0"));
  EXPECT_EQ(RunTinyModel(farm)["cpus"]["requested"], Json::array({0}));
  phone.Write("/sys/devices/system/cpu/cpu1/isolate", "0\n");
  EXPECT_EQ(RunTinyModel(farm, {"--cpus", "big"})["valid"], true);
}

FARM_TEST(Conditions, HotDeviceStartsAfterCooldown, "1") {
  const Phone phone(0);
  phone.Write(kCpuTemperaturePath, "80000\n");
  EXPECT_THAT(GetFindingCodes(RunTinyModel(farm, {"--cool-timeout", "0.3s"})),
              Contains("STARTED_WARM"));

  const std::string job = farm.SubmitDetached({"exec", "--", "cat", kCpuTemperaturePath});
  WaitUntil("the agent has started the cooldown", [&] {
    for (const auto& spool :
         std::filesystem::directory_iterator(phone.GetHostPath("/data/local/tmp/paddock/plans"))) {
      if (spool.path().filename().string().starts_with(job) && spool.file_size() > 0) return true;
    }
    return false;
  });
  phone.Write(kCpuTemperaturePath, "35000\n");
  Json result = farm.RunCliChecked({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["stdout"], "35000\n");
  EXPECT_GT(result["conditions"]["waited_ms"], 0);
  EXPECT_THAT(GetFindingCodes(result), Not(Contains("STARTED_WARM")));
}

FARM_TEST(Conditions, AgentEnforcesBatteryLimitsWithoutDaemon, "1") {
  const Phone phone(0);
  phone.Write(kBatteryDirectory + "temp", "300\n");
  phone.Write(kBatteryDirectory + "capacity", "80\n");
  phone.Write(kBatteryDirectory + "status", "Discharging\n");
  const BlockingCommand blocking_command(phone);
  const std::string job =
      farm.SubmitDetached({"exec", "--", "sh", "-c", BlockingCommand::GetScript()});
  blocking_command.WaitUntilStarted();
  farm.StopDaemon(SIGKILL);
  phone.Write(kBatteryDirectory + "temp", "470\n");
  WaitUntil("the command is stopped", [&] { return !blocking_command.IsRunning(); });
  Json result = farm.RunCliJson({"watch", job}).GetOnlyResult();
  EXPECT_THAT(result["error"], HasSubstr("battery temperature is 47.0 C"));
  EXPECT_EQ(result["conditions"]["charging"], false);

  phone.Write(kBatteryDirectory + "temp", "300\n");
  phone.Write(kBatteryDirectory + "capacity", "04\n");
  Json empty = RunTinyModel(farm);
  EXPECT_THAT(empty["error"], HasSubstr("battery charge is 4%"));
  EXPECT_FALSE(empty.contains("latency_ms"));
}

FARM_TEST(Conditions, DumpsysReplacesUnreadableSysfs, "1") {
  const Phone phone(0);
  std::filesystem::remove(phone.GetHostPath(kCpuTemperaturePath));
  const auto set_status = [&](const std::string& status) {
    SetDumpsysOutput(
        phone, "thermalservice",
        "Thermal Status: " + status +
            "\nCached temperatures:\n\tTemperature{mValue=90.0, mType=0, mName=c, mStatus=0}\n"
            "Current temperatures from HAL:\n"
            "\tTemperature{mValue=41.5, mType=0, mName=c, mStatus=0}\n");
  };
  set_status("0");
  SetDumpsysOutput(phone, "battery", "  USB powered: true\n  level: 90\n  temperature: 280\n");
  SetDumpsysOutput(phone, "power", "  mWakefulness=Asleep\n  Battery Saver is currently: ON\n");
  Json result = RunTinyModel(farm);
  EXPECT_THAT(GetFindingCodes(result), Not(Contains("UNMONITORED")));
  EXPECT_EQ(FindSensor(result, "temperature.cpu")["max"], 41.5);
  EXPECT_EQ(FindSensor(result, "battery.charge")["source"], "dumpsys");
  EXPECT_EQ(result["conditions"]["screen_on"], false);
  EXPECT_EQ(result["conditions"]["charging"], true);
  EXPECT_EQ(result["conditions"]["battery_saver"], true);

  const std::string job =
      farm.SubmitDetached({"run", GetTinyModelPath(), "--sustain", "10m", "--rate", "50"});
  phone.WaitForProcess("paddock-runner");
  set_status("4");
  Json stopped = farm.RunCliJson({"watch", job}).GetOnlyResult();
  EXPECT_THAT(stopped["error"], HasSubstr("thermal status is 4"));
}

FARM_TEST(Conditions, DumpsysDoesNotShareMeasuredCoresWithShortCommand, "1") {
  Phone(0).AddProgram("dumpsys", "echo >>/data/local/tmp/dumpsys-calls");
  const std::string count = "wc -l </data/local/tmp/dumpsys-calls";
  const std::string script = "before=$(" + count + "); sleep 1.5; [ $before = $(" + count + ") ]";
  farm.RunCliChecked({"exec", "--cpus", "all", "--", "sh", "-c", script});
  EXPECT_THAT(Phone(0).Read("/data/local/tmp/dumpsys-calls"), Not(IsEmpty()));
}

FARM_TEST(Pacing, SustainedRunReportsThrottlingAsEvidence, "1") {
  const std::string job =
      farm.SubmitDetached({"run", GetBuildPath("models/convnet.tflite"), "--sustain", "3s"});
  Phone(0).WaitForProcess("paddock-runner");
  Phone(0).Write(kBigPolicyDirectory + "scaling_max_freq", "1500000\n");
  Json result = farm.RunCliChecked({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["mode"], "sustained");
  EXPECT_EQ(result["attempt"], 1);
  EXPECT_THAT(GetFindingCodes(result), Not(Contains("THROTTLED")));
  EXPECT_THAT(result["sustained"]["throttle_evidence"], HasSubstr("1500 MHz"));
  EXPECT_GT(result["sustained"]["sustained_p50_ms"], 0);
}

FARM_TEST(Pacing, PauseAndRateSetIterationInterval, "1") {
  Json launch = RunTinyModel(farm, {"--pause", "20ms", "--raw"})["raw"]["launches"][0];
  ASSERT_EQ(launch["start_ms"].size(), 6);
  // A lower bound that sleeping guarantees, however slow the machine.
  EXPECT_GE(launch["start_ms"][5].get<double>() - launch["start_ms"][1].get<double>(), 80);

  // No core runs this model in a tenth of a millisecond.
  Json frames = farm.RunCliChecked({"run", GetBuildPath("models/convnet.tflite"), "--runs", "5",
                                    "--rate", "10000"})
                    .GetOnlyResult()["frames"];
  EXPECT_GE(frames["missed"], 5);
  EXPECT_EQ(frames["total"], frames["missed"].get<int>() + 5);
}

FARM_TEST(Termination, TimeoutKillsAllProcesses, "phone,arm64") {
  const std::string sigterm_ignoring_script =
      "trap '' TERM; (setsid sleep 9999 &); setsid sleep 9999 & yes";
  for (Json& result :
       farm.RunCliJson({"exec", "--timeout", "2s", "--", "sh", "-c", sigterm_ignoring_script})
           .GetResults(2)) {
    EXPECT_EQ(result["status"], "TIMEOUT");
    EXPECT_FALSE(result.contains("latency_ms"));
    EXPECT_LT(result["stdout"].get<std::string>().size(), 300'000);
  }
  for (const Phone& phone : {Phone(0), Phone(1)}) {
    EXPECT_THAT(phone.FindProcesses("sleep 9999"), IsEmpty());
    EXPECT_TRUE(is_empty(phone.GetHostPath("/data/local/tmp/paddock/work")));
  }
}

FARM_TEST(Termination, HungIterationPreservesEarlierSamples, "1") {
  const Phone phone(0);
  const std::string job =
      farm.SubmitDetached({"run", GetTinyModelPath(), "--runs", "1000000", "--warmup", "1",
                           "--pause", "1ms", "--timeout", "4s"});
  const pid_t runner = phone.WaitForProcess("paddock-runner");
  WaitUntil("iterations are spooled", [&] {
    return std::filesystem::directory_iterator(phone.GetHostPath("/data/local/tmp/paddock/plans"))
               ->file_size() > 2000;
  });
  kill(runner, SIGSTOP);
  Json result = farm.RunCliJson({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["status"], "TIMEOUT");
  EXPECT_GT(result["latency_ms"]["p50"], 0);
  EXPECT_THAT(phone.FindProcesses("paddock-runner"), IsEmpty());
}

FARM_TEST(Termination, SigkillErrorIncludesOutputAndLogcat, "1") {
  Phone(0).AddProgram("logcat", "echo 'lowmemorykiller: Kill sh'");
  Json result =
      farm.RunCliJson({"exec", "--", "sh", "-c", "echo final output; kill -9 $$"}).GetOnlyResult();
  EXPECT_THAT(result["error"], ::testing::ContainsRegex("SIGKILL.*memory.*final output"));
  EXPECT_THAT(result["logcat"], HasSubstr("lowmemorykiller"));
}

FARM_TEST(Termination, NextAgentKillsOrphansAndRetriesCase, "1") {
  const Phone phone(0);
  const BlockingCommand blocking_command(phone);
  const std::string job = farm.SubmitDetached(
      {"exec", "--", "sh", "-c", "setsid sleep $((9998 + 1)) & " + BlockingCommand::GetScript()});
  blocking_command.WaitUntilStarted();
  phone.WaitForProcess("sleep 9999");
  phone.SignalProcess("paddock-agent", SIGKILL);
  WaitUntil("the case is retried", [&] { return blocking_command.GetStartCount() == 2; });
  blocking_command.Unblock();
  Json result = farm.RunCliChecked({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["attempts"][0]["status"], "LOST");
  EXPECT_THAT(phone.FindProcesses("sleep 9999"), IsEmpty());
}

FARM_TEST(Devices, CaptureRequiresOneDeviceAndOmitsSerial, "2") {
  EXPECT_EQ(farm.RunCli({"devices", "--capture"}).exit_code, 2);
  const ProcessResult outcome =
      farm.RunCliChecked({"devices", "--capture", "--on", Phone(1).serial()});
  EXPECT_EQ(outcome.json()["files"][kBigPolicyDirectory + "cpuinfo_max_freq"], "3000000\n");
  EXPECT_THAT(outcome.json()["expected"]["clusters"][1]["cpus"], ElementsAre(1));
  EXPECT_THAT(outcome.out, Not(HasSubstr("VP1")));
}

}  // namespace
}  // namespace paddock::testing
