// Verdicts, safety limits and core control on the rig's device profiles. `./dev bench profiles`
// runs every combination of profile, thermal state and command.
#include <absl/strings/str_split.h>

#include <csignal>
#include <map>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const StringList kShortCooldownOptions = {"--cool-timeout", "0.3s", "--retries", "0"};

std::string GetProfileModelPath() { return GetBuildPath("models/convnet.tflite"); }

StringList BuildProfileCommand(const std::string& name) {
  const std::string model = GetProfileModelPath();
  if (name == "compare") return {"compare", model, model, "--launches", "2", "--runs", "5"};
  if (name == "sustain") return {"run", model, "--sustain", "1s"};
  if (name == "probe") return {"probe", "--cpus", "1"};
  return {"run", model, "--launches", "2"};
}

// Returns the details by code.
std::map<std::string, std::string> IndexFindings(const Json& result) {
  std::map<std::string, std::string> details;
  for (const Json& finding : result.at("findings"))
    details[finding.at("code")] = finding.at("detail");
  return details;
}

// Returns once the simulator has applied `values`.
void SetSimulatorValues(const Json& values) {
  Phone(0).Write("/control.json", values.dump());
  WaitUntil("the simulator applies " + values.dump(),
            [] { return !exists(Phone(0).GetHostPath("/control.json")); });
}

std::map<std::string, std::string> ExpectValidWithoutWait(Farm& farm, const std::string& command) {
  Json result = farm.RunCliJson(BuildProfileCommand(command)).GetOnlyResult();
  EXPECT_EQ(result["valid"], true) << result;
  EXPECT_EQ(result["conditions"]["waited_ms"], 0);
  for (const Json& attempt : result["attempts"]) {
    EXPECT_FALSE(IndexFindings(attempt).contains("THROTTLED")) << attempt;
  }
  if (command == "sustain") {
    EXPECT_THAT(result["sustained"].value("throttle_evidence", ""),
                AllOf(Not(HasSubstr("MHz")), Not(HasSubstr("status"))));
  }
  return IndexFindings(result);
}

// Returns the evidence of throttling.
std::string ExpectThrottledAfterWait(Farm& farm, const std::string& command) {
  Json result = farm.RunCliJson(Concatenate(BuildProfileCommand(command), kShortCooldownOptions))
                    .GetOnlyResult();
  EXPECT_EQ(result["status"], "OK") << result;
  EXPECT_EQ(result["valid"], command == "sustain") << result;
  EXPECT_GT(result["conditions"]["waited_ms"], 0);
  return command == "sustain" ? result["sustained"].value("throttle_evidence", "")
                              : IndexFindings(result)["THROTTLED"];
}

using DoctorChecks = std::map<std::string, std::string>;  // "VERDICT detail" by check name

// Returns the checks by device serial.
std::map<std::string, DoctorChecks> RunDoctorChecks(Farm& farm) {
  Json diagnosis = farm.RunCliChecked({"doctor"}).json();
  std::map<std::string, DoctorChecks> checks_by_serial;
  for (const Json& check : diagnosis["checks"]) {
    checks_by_serial[check.at("subject")][check.at("name")] =
        check.value("verdict", "") + " " + check.value("detail", "");
  }
  return checks_by_serial;
}

FARM_TEST(Profiles, Pixel8CapAtStatusZeroIsThrottlingForNewAndOldAgent,
          "profile=pixel-8+thermal=throttled+speed=0") {
  const std::string evidence = ExpectThrottledAfterWait(farm, "run");
  EXPECT_THAT(evidence, HasSubstr("cap of CPU 1 dropped to 2556 MHz from 2914 MHz"));
  SetSimulatorValues({{"skin_c", 36.5}, {"throttle_steps", 0}});
  EXPECT_FALSE(ExpectValidWithoutWait(farm, "compare").contains("THERMAL_STATUS"));
  SetSimulatorValues({{"skin_c", 38}, {"throttle_steps", 3}});
  EXPECT_EQ(ExpectThrottledAfterWait(farm, "run"), evidence);
}

FARM_TEST(Profiles, Pixel8CooldownLastsUntilCapIsReleased,
          "profile=pixel-8+thermal=throttled+speed=0") {
  const std::string job = farm.SubmitDetached(
      {"exec", "--", "cat", "/sys/devices/system/cpu/cpu1/cpufreq/scaling_max_freq"});
  WaitUntil("the cooldown has started",
            [] { return Phone(0).Read("/services/calls").contains("dumpsys power"); });
  SetSimulatorValues({{"skin_c", 27}, {"speed", 10}});
  Json result = farm.RunCliChecked({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["stdout"], "2914000\n");
  EXPECT_GT(result["conditions"]["waited_ms"], 0);
}

FARM_TEST(Profiles, GalaxyS24SustainedRunThrottlesAtCapNotAtStatus, "profile=galaxy-s24+speed=0") {
  ExpectValidWithoutWait(farm, "probe");
  const std::string job = farm.SubmitDetached({"run", GetProfileModelPath(), "--sustain", "3s"});
  Phone(0).WaitForProcess("paddock-runner");
  SetSimulatorValues({{"speed", 100}, {"skin_c", 36}});
  // Freezes the model below the battery's safety limit.
  WaitUntil("the load has lowered the cap", [] {
    return Phone(0).Read("/sys/devices/system/cpu/cpu1/cpufreq/scaling_max_freq") != "3302400\n";
  });
  SetSimulatorValues({{"speed", 0}, {"skin_c", 41}, {"throttle_steps", 3}});
  Json result = farm.RunCliJson({"watch", job}).GetOnlyResult();
  EXPECT_THAT(result["sustained"].value("throttle_evidence", ""), HasSubstr("the cap of CPU 1"))
      << result;
}

FARM_TEST(Profiles, GalaxyS24SkinStatusOnlyWarns, "profile=galaxy-s24+thermal=warm+speed=0") {
  EXPECT_THAT(ExpectValidWithoutWait(farm, "run")["THERMAL_STATUS"], HasSubstr("status was 1"));
  EXPECT_TRUE(ExpectValidWithoutWait(farm, "sustain").contains("THERMAL_STATUS"));
}

FARM_TEST(Profiles, SkinStatusIsThrottlingIfLimitsAreUnreadable,
          "profile=galaxy-s24+thermal=warm+speed=0") {
  for (const char* name : {"cpufreq/scaling_max_freq", "dcvsh_freq_limit"}) {
    permissions(Phone(0).GetHostPath("/sys/devices/system/cpu/cpu1") / name,
                std::filesystem::perms::none);
  }
  EXPECT_THAT(ExpectThrottledAfterWait(farm, "run"), HasSubstr("thermal status was 1"));
}

FARM_TEST(Profiles, SnapdragonHardwareLimitIsThrottlingAndBoostGapIsNot,
          "profile=snapdragon-8-gen2+thermal=warm+speed=0") {
  EXPECT_FALSE(ExpectValidWithoutWait(farm, "run").contains("CAPPED"));
  SetSimulatorValues({{"skin_c", 41}, {"throttle_steps", 3}});
  EXPECT_THAT(ExpectThrottledAfterWait(farm, "compare"), HasSubstr("hardware limit of CPU 1"));
}

FARM_TEST(Profiles, SerialSnapdragonKeepsPinAcrossLongPauses, "profile=snapdragon-8-gen2+speed=0") {
  const std::string model = GetProfileModelPath();
  for (const StringList& arguments :
       {StringList{"run", model, "--runs", "4", "--pause", "250ms", "--retries", "0"},
        StringList{"run", model, "--runs", "4", "--rate", "4", "--retries", "0"},
        StringList{"exec", "--runs", "4", "--pause", "250ms", "--", "sh", "-c",
                   "i=0; while [ $((i += 1)) -lt 20000 ]; do :; done"}}) {
    Json result = farm.RunCliJson(arguments).GetOnlyResult();
    EXPECT_EQ(result["valid"], true) << result;
    EXPECT_EQ(result["cpus"]["observed"], Json({1}));
    EXPECT_EQ(result["latency_ms"]["count"], 4);
  }
}

FARM_TEST(Profiles, MediatekWithoutHalIsUnmonitored, "profile=mediatek+speed=0") {
  EXPECT_THAT(ExpectValidWithoutWait(farm, "run")["UNMONITORED"], HasSubstr("temperature"));
  SetSimulatorValues({{"skin_c", 42}, {"throttle_steps", 3}});
  EXPECT_THAT(ExpectThrottledAfterWait(farm, "sustain"),
              HasSubstr("cap of CPU 1 dropped to 1600 MHz"));
}

FARM_TEST(Profiles, DoctorListsWhatEachPhoneCanMeasure,
          "profile=pixel-8,profile=galaxy-s24,profile=snapdragon-8-gen2,profile=mediatek") {
  std::map<std::string, DoctorChecks> checks_by_serial = RunDoctorChecks(farm);
  auto& pixel = checks_by_serial[Phone(0).serial()];
  EXPECT_EQ(pixel["skin temperature"], "OK dumpsys");
  EXPECT_EQ(pixel["battery temperature"], "OK /sys/class/power_supply/battery/temp");
  EXPECT_EQ(pixel["wake lock"], "OK cmd power set-wakelock");
  auto& galaxy = checks_by_serial[Phone(1).serial()];
  EXPECT_EQ(galaxy["battery temperature"], "OK dumpsys");
  EXPECT_THAT(galaxy["wake lock"], AllOf(HasSubstr("WARNING"), HasSubstr("USB")));
  auto& snapdragon = checks_by_serial[Phone(2).serial()];
  EXPECT_EQ(snapdragon["clock limits"], "OK scaling_max_freq and dcvsh_freq_limit");
  EXPECT_THAT(snapdragon["CPU temperature"], HasSubstr("OK /sys/class/thermal"));
  auto& mediatek = checks_by_serial[Phone(3).serial()];
  EXPECT_THAT(mediatek["thermal status"], HasSubstr("WARNING"));
  EXPECT_THAT(mediatek["CPU temperature"], HasSubstr("WARNING"));
  EXPECT_EQ(mediatek["battery temperature"], "OK dumpsys");
}

FARM_TEST(Profiles, DoctorReportsStaleBatteryTemperature, "profile=mediatek") {
  Phone(0).AddProgram("cmd", "echo 'Unknown get option: -f'");
  EXPECT_THAT(RunDoctorChecks(farm)[Phone(0).serial()]["battery temperature"],
              HasSubstr("once a minute"));
}

FARM_TEST(Profiles, OnlyVerifiedClockLockIsReported, "profile=pixel-8,profile=snapdragon-8-gen2") {
  const auto run_locked = [&](int index) {
    return farm.RunCliJson({"exec", "--on", Phone(index).serial(), "--lock-clocks", "--", "true"})
        .GetOnlyResult();
  };
  EXPECT_EQ(run_locked(0)["conditions"]["clock_lock"]["policies"][0]["khz"], 1557000);
  Json ignored = run_locked(1);
  EXPECT_EQ(ignored["status"], "FAILED");
  EXPECT_THAT(ignored["error"], HasSubstr("did not fix the clock"));
}

FARM_TEST(Profiles, OnlyFirstCaseOfJobWaitsForCharge, "profile=pixel-8+speed=0") {
  SetSimulatorValues({{"charge_percent", 15}});
  for (int job = 0; job < 2; ++job) {
    Json results =
        farm.RunCliChecked({"exec", "--rounds", "2", "--cool-timeout", "0.3s", "--", "true"})
            .GetResults(2);
    EXPECT_GT(results[0]["conditions"]["waited_ms"], 0);
    EXPECT_EQ(results[1]["conditions"]["waited_ms"], 0);
  }
}

// Applies `overheated_values` while `process` runs, and returns the error. The workload is longer
// than its timeout, so the result is TIMEOUT unless a safety limit stops it first. The case's
// timeout includes the 10 s bound and the start of the workload.
std::string StopByOverheating(Farm& farm, StringList arguments, const std::string& process,
                              const Json& overheated_values) {
  arguments.insert(arguments.begin() + 1, {"--timeout", "12s"});
  const std::string job = farm.SubmitDetached(arguments);
  Phone(0).WaitForProcess(process);
  Phone(0).Write("/services/calls", "");
  SetSimulatorValues(overheated_values);
  Json result = farm.RunCliJson({"watch", job}).GetOnlyResult();
  EXPECT_EQ(result["status"], "CANCELLED") << result;
  EXPECT_FALSE(IndexFindings(result).contains("AFFINITY_LOST")) << result;
  EXPECT_THAT(Phone(0).FindProcesses(process), IsEmpty());
  return result.value("error", "");
}

FARM_TEST(SafetyLimits, HalBatteryStopsCommandFromSpareCore, "profile=galaxy-s24+speed=0") {
  EXPECT_THAT(
      StopByOverheating(farm, {"exec", "--", "sleep", "9999"}, "sleep 9999", {{"battery_c", 52}}),
      HasSubstr("battery temperature is 52.0 C"));
  const StringList calls =
      absl::StrSplit(Phone(0).Read("/services/calls"), '\n', absl::SkipEmpty());
  EXPECT_THAT(calls,
              AllOf(Contains("dumpsys thermalservice on CPU 0"), Each(EndsWith("on CPU 0"))));
  EXPECT_THAT(Phone(0).FindProcesses("while read"), IsEmpty());
}

FARM_TEST(SafetyLimits, RefreshedBatteryStopsCommandOnAllCores, "profile=mediatek+speed=0") {
  EXPECT_THAT(StopByOverheating(farm, {"exec", "--cpus", "all", "--", "sleep", "9999"},
                                "sleep 9999", {{"battery_c", 52}}),
              HasSubstr("battery temperature is 52.0 C"));
}

FARM_TEST(SafetyLimits, StatusStopsModelWithinOneIteration, "profile=pixel-8+speed=0") {
  EXPECT_THAT(StopByOverheating(farm, {"run", GetProfileModelPath(), "--pause", "60s"},
                                "paddock-runner", {{"skin_c", 47}, {"battery_c", 30}}),
              HasSubstr("thermal status is 4"));
}

FARM_TEST(SafetyLimits, ChargeStopsComparison, "profile=snapdragon-8-gen2+speed=0") {
  const std::string model = GetProfileModelPath();
  EXPECT_THAT(StopByOverheating(farm, {"compare", model, model, "--cpus", "0", "--pause", "60s"},
                                "paddock-runner", {{"charge_percent", 4}}),
              HasSubstr("battery charge is 4%"));
}

FARM_TEST(SafetyLimits, StatusStopsVendorTool, "profile=pixel-8+speed=0") {
  const std::string tool = farm.Write("benchmark_model", "#!/system/bin/sh\nsleep 9999\n");
  EXPECT_THAT(
      StopByOverheating(farm, {"run", GetProfileModelPath(), "--tool", tool, "--runtime", "tflite"},
                        "sleep 9999", {{"skin_c", 47}, {"battery_c", 30}}),
      HasSubstr("thermal status is 4"));
}

FARM_TEST(SafetyLimits, HalBatteryStopsStalledProbe, "profile=galaxy-s24+speed=0") {
  const std::string job = farm.SubmitDetached({"probe", "--cpus", "1", "--timeout", "12s"});
  Phone(0).SignalProcess("--probe", SIGSTOP);
  SetSimulatorValues({{"battery_c", 52}});
  EXPECT_THAT(farm.RunCliJson({"watch", job}).GetOnlyResult().value("error", ""),
              HasSubstr("battery temperature is 52.0 C"));
}

}  // namespace
}  // namespace paddock::testing
