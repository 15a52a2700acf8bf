// Tests that require a real kernel: hotplug, cpusets, suspend and a PMU.
#include <fmt/core.h>

#include "tests/kernel/guest.h"

namespace paddock::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// Returns the detail of the finding with `code`, or an empty string if `result` has none.
std::string GetFindingDetail(const Json& result, const std::string& code) {
  for (const Json& finding : result.value("findings", Json::array())) {
    if (finding.at("code") == code) return finding.at("detail");
  }
  return "";
}

// Runs a command on `cpus` until `inject_fault`, which receives its pid, has returned.
Json RunCommandWithFault(Farm& farm, const Guest& guest, const std::string& cpus,
                         const std::function<void(const std::string&)>& inject_fault) {
  guest.RunShell("cd /data/local/tmp; rm -f starts finish");
  Process paddock = farm.StartCli(
      {"exec", "--json", "--cpus", cpus, "--", "sh", "-c",
       "cd /data/local/tmp; echo $$ >>starts; until [ -e finish ]; do sleep 0.1; done"});
  guest.WaitUntilTrue("test -s /data/local/tmp/starts");
  const std::string pid = guest.RunShell("cat /data/local/tmp/starts");
  inject_fault(pid);
  guest.RunShell("touch /data/local/tmp/finish");
  Json result = paddock.Wait().GetOnlyResult();
  EXPECT_EQ(guest.RunShell("cat /data/local/tmp/starts"), pid) << "the command was repeated";
  EXPECT_EQ(result["status"], "OK") << result;
  return result;
}

// The kernel resets a thread's affinity at its next wakeup, so CPU 7 stays offline until then.
void HotplugCpu7(const Guest& guest, const std::string& pid) {
  guest.RunShell(fmt::format(
      "switch=/sys/devices/system/cpu/cpu7/online; echo 0 >$switch; "
      "while grep -q 'Cpus_allowed:.80' /proc/{}/status; do sleep 0.05; done; echo 1 >$switch",
      pid));
}

StringList BuildTinyModelRun(const StringList& options) {
  StringList arguments = {"run", "--json", GetBuildPath("models/tiny-plain.tflite"), "--warmup",
                          "2"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return arguments;
}

FARM_TEST(Kernel, HotplugInvalidatesCommandWithoutRetry, "0") {
  const Guest guest(farm);
  Json clean = RunCommandWithFault(farm, guest, "7", [&](const std::string&) {
    guest.SetOnline(5, false);  // Outside the affinity mask.
    guest.SetOnline(5, true);
  });
  EXPECT_EQ(clean["valid"], true) << clean;
  EXPECT_EQ(clean["cpus"]["observed"], Json({7}));

  Json moved = RunCommandWithFault(farm, guest, "7",
                                   [&](const std::string& pid) { HotplugCpu7(guest, pid); });
  EXPECT_EQ(moved["valid"], false);
  EXPECT_THAT(GetFindingDetail(moved, "AFFINITY_LOST"), HasSubstr("7")) << moved;

  // The kernel does not change this mask, so it has no trace of the hotplug afterwards.
  Json narrowed = RunCommandWithFault(farm, guest, "6-7", [&](const std::string&) {
    guest.SetOnline(7, false);
    guest.RunShell("sleep 1");
    guest.SetOnline(7, true);
  });
  EXPECT_EQ(narrowed["valid"], false);
  EXPECT_THAT(GetFindingDetail(narrowed, "AFFINITY_LOST"), HasSubstr("CPU 7 went offline"))
      << narrowed;

  Json after = farm.RunCliChecked({"exec", "--cpus", "7", "--", "sleep", "0.2"}).GetOnlyResult();
  EXPECT_EQ(after["cpus"]["observed"], Json({7}));
}

FARM_TEST(Kernel, PartiallyUnavailableMaskIsRejected, "0") {
  const Guest guest(farm);
  const auto get_rejection_message = [&](const std::string& mask) {
    const ProcessResult outcome =
        farm.RunCli({"exec", "--mask", mask, "--", "touch", "/data/local/tmp/ran"});
    EXPECT_NE(outcome.exit_code, 0) << outcome;
    return outcome.out + outcome.err;
  };
  farm.RunCliChecked({"exec", "--mask", "f0", "--", "true"});
  guest.SetOnline(7, false);
  EXPECT_THAT(get_rejection_message("f0"),
              AllOf(HasSubstr("CPU 7 is offline"), HasSubstr("CPUs are 0-6")));
  guest.SetOnline(7, true);
  farm.RunCliChecked({"exec", "--mask", "f0", "--", "true"});

  guest.RunShell(
      "for pid in $(pgrep paddock); do echo $pid >/dev/cpuset/narrow/cgroup.procs; done");
  EXPECT_THAT(get_rejection_message("18"),
              AllOf(HasSubstr("CPU 4 is"), HasSubstr("cpuset"), HasSubstr("CPUs are 0-3")));
  farm.RunCliChecked({"exec", "--mask", "c", "--", "true"});
  guest.RunShell("test ! -e /data/local/tmp/ran");
}

FARM_TEST(Kernel, ModelIsRetriedAfterHotplug, "0") {
  const Guest guest(farm);
  Process paddock =
      farm.StartCli(BuildTinyModelRun({"--cpus", "7", "--runs", "40", "--pause", "100ms"}));
  const std::string find_runner = "pgrep -f 'paddock-[r]unner'";
  guest.WaitUntilTrue(find_runner);
  HotplugCpu7(guest, guest.RunShell(find_runner));

  Json result = paddock.Wait().GetOnlyResult();
  EXPECT_EQ(result["valid"], true) << result;
  EXPECT_EQ(result["attempt"], 2);
  EXPECT_EQ(result["cpus"]["observed"], Json({7}));
  ASSERT_EQ(result["attempts"].size(), 1) << result;
  EXPECT_EQ(result["attempts"][0]["valid"], false);
  EXPECT_NE(GetFindingDetail(result["attempts"][0], "AFFINITY_LOST"), "");
}

// qemu's cycle counter runs at 1 GHz, and it counts no instructions.
FARM_TEST(Kernel, CycleCounterReportsEffectiveClock, "0") {
  const Guest guest(farm);
  for (const StringList& options : {StringList{"--cpus", "7", "--runs", "200"},
                                    StringList{"--cpus", "6-7", "--threads", "2", "--runs", "200"},
                                    StringList{"--cpus", "7", "--runs", "10", "--pause", "50ms"}}) {
    Json result = farm.RunCli(BuildTinyModelRun(options)).GetOnlyResult();
    SCOPED_TRACE(result.dump());
    Json& counters = result["counters"];
    ASSERT_TRUE(counters.is_object());
    EXPECT_GT(counters["cycles_per_inference"], 0);
    EXPECT_NEAR(counters["effective_ghz"].get<double>(), 1, 0.2);
    EXPECT_FALSE(counters.contains("instructions_per_inference"));
  }
}

FARM_TEST(Kernel, UserModeCyclesReportLowerBoundOfClock, "0") {
  const Guest guest(farm, /*perf_event_paranoid=*/2);
  Json result = farm.RunCli(BuildTinyModelRun({"--cpus", "7", "--runs", "20"})).GetOnlyResult();
  EXPECT_EQ(result["valid"], true) << result;
  EXPECT_EQ(result["counters"]["user_mode_only"], true) << result;
  EXPECT_GT(result["counters"]["effective_ghz"], 0) << result;
  EXPECT_LT(result["counters"]["effective_ghz"], 1.2) << result;
}

FARM_TEST(Kernel, SuspendInvalidatesCommand, "0") {
  const Guest guest(farm);
  Json result = RunCommandWithFault(farm, guest, "7", [&](const std::string&) {
    guest.RunShell("echo +4 >/sys/class/rtc/rtc0/wakealarm; echo freeze >/sys/power/state");
  });
  EXPECT_EQ(result["valid"], false);
  EXPECT_NE(GetFindingDetail(result, "SUSPENDED"), "") << result;
  EXPECT_EQ(GetFindingDetail(result, "AFFINITY_LOST"), "");
}

}  // namespace
}  // namespace paddock::testing
