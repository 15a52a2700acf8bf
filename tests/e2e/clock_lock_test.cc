// --lock-clocks, the wake lock, and their restoration. The sysfs files and the su and cmd stubs are
// synthetic.
#include <csignal>

#include "tests/e2e/harness/farm.h"

namespace paddock::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

const std::string kBigPolicyDirectory = "/sys/devices/system/cpu/cpu1/cpufreq/";
const std::string kBigMinFrequencyPath = kBigPolicyDirectory + "scaling_min_freq";
const std::string kBigMaxFrequencyPath = kBigPolicyDirectory + "scaling_max_freq";
const std::string kDefaultLimits = "300000\n3000000\n";
const std::string kLockedLimits = "1500000\n1500000\n";
const std::string kPrintLimits = "cat " + kBigMinFrequencyPath + " " + kBigMaxFrequencyPath;
const std::string kJournalFile = "/data/local/tmp/paddock/journal";
const std::string kCmdLogPath = "/data/local/tmp/cmd-calls";
const std::string kAospSu = R"([ "$1" = 0 ] || exit 1; shift)";
const std::string kMagiskSu = R"([ "$1" = -c ] || exit 1; set -- sh "$@")";

std::string ReadBigLimits(const Phone& phone) {
  return phone.Read(kBigMinFrequencyPath) + phone.Read(kBigMaxFrequencyPath);
}

StringList BuildLockedExec(const std::string& script) {
  return {"exec", "--lock-clocks", "--cpus", "big", "--", "sh", "-c", script};
}

void InstallScript(const Phone& phone, const std::string& name, const std::string& script) {
  std::filesystem::remove(phone.GetHostPath("/bin/" + name));  // It may be a link to toybox.
  phone.Write("/bin/" + name, "#!/system/bin/sh\n" + script + "\n");
  permissions(phone.GetHostPath("/bin/" + name), std::filesystem::perms::owner_all);
}

// Makes the big core's limit files read-only, and returns a shell command that runs `script` with
// write access to them.
std::string WrapWithWriteAccess(const Phone& phone, const std::string& script) {
  for (const std::string& file : {kBigMinFrequencyPath, kBigMaxFrequencyPath}) {
    permissions(phone.GetHostPath(file), std::filesystem::perms::owner_read);
  }
  const std::string files = kBigMinFrequencyPath + " " + kBigMaxFrequencyPath;
  return "chmod 600 " + files + "; " + script + "; chmod 400 " + files;
}

// `kernel_script` runs after each command, to simulate the kernel overriding the limits.
void InstallSu(const Phone& phone, const std::string& su_preamble,
               const std::string& kernel_script = ":") {
  InstallScript(phone, "su",
                su_preamble + "\n" + WrapWithWriteAccess(phone, "\"$@\"; " + kernel_script));
}

void InstallCmd(const Phone& phone, const std::string& cases) {
  InstallScript(phone, "cmd",
                "echo \"$*\" >>" + kCmdLogPath + "\ncase \"$*\" in\n" + cases +
                    "\n*) echo \"Unknown command: $2\"; exit 255;;\nesac");
}

std::string GetLockedCaseError(Farm& farm, const std::string& script = "echo ran") {
  const ProcessResult outcome = farm.RunCliJson(BuildLockedExec(script));
  EXPECT_EQ(outcome.exit_code, 1) << outcome;
  Json result = outcome.GetOnlyResult();
  EXPECT_EQ(result["status"], "FAILED");
  EXPECT_THAT(result.value("stdout", ""), Not(HasSubstr("ran")));
  return result.value("error", "");
}

std::string StartLockedBlockingJob(Farm& farm, const Phone& phone) {
  std::string job = farm.SubmitDetached(BuildLockedExec(BlockingCommand::GetScript()));
  BlockingCommand(phone).WaitUntilStarted();
  EXPECT_EQ(ReadBigLimits(phone), kLockedLimits);
  return job;
}

FARM_TEST(ClockLock, AppliesDuringRunWithoutThrottlingFinding, "phone+sysfs=rw") {
  const Phone phone(0);
  Json result =
      farm.RunCliChecked(BuildLockedExec("sleep 0.3; " + kPrintLimits +
                                         " /sys/devices/system/cpu/cpu0/cpufreq/scaling_max_freq"))
          .GetOnlyResult();
  EXPECT_EQ(result["stdout"], kLockedLimits + "1800000\n");
  EXPECT_EQ(result["conditions"]["clock_lock"],
            Json::parse(R"({"method": "root", "policies": [{"cpus": [1], "khz": 1500000}]})"));
  EXPECT_EQ(result["valid"], true) << result["findings"];
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);
  EXPECT_FALSE(exists(phone.GetHostPath(kJournalFile)));

  result = farm.RunCliChecked({"exec", "--", "sh", "-c", kPrintLimits}).GetOnlyResult();
  EXPECT_EQ(result["stdout"], kDefaultLimits);
  EXPECT_FALSE(result["conditions"].contains("clock_lock"));
}

FARM_TEST(ClockLock, SelectsSustainableFrequencyAndRestoresLimits, "phone+sysfs=rw") {
  const Phone phone(0);
  const std::string frequencies_path = kBigPolicyDirectory + "scaling_available_frequencies";
  phone.Write(frequencies_path, "3000000 2000000 1700000 1400000 300000 \n");
  phone.Write(kBigMinFrequencyPath, "1400000\n");
  phone.Write(kBigMaxFrequencyPath, "2000000\n");
  EXPECT_EQ(farm.RunCliChecked(BuildLockedExec(kPrintLimits)).GetOnlyResult()["stdout"],
            "1700000\n1700000\n");
  EXPECT_EQ(ReadBigLimits(phone), "1400000\n2000000\n");

  std::filesystem::remove(phone.GetHostPath(frequencies_path));
  EXPECT_EQ(farm.RunCliChecked(BuildLockedExec(kPrintLimits)).GetOnlyResult()["stdout"],
            kLockedLimits);

  phone.Write(kBigMaxFrequencyPath, "1400000\n");
  EXPECT_THAT(GetLockedCaseError(farm), HasSubstr("wait for thermal throttling to end"));
  EXPECT_EQ(ReadBigLimits(phone), "1400000\n1400000\n");
}

FARM_TEST(ClockLock, RestoredAfterFailureTimeoutAndCancel, "phone+sysfs=rw") {
  const Phone phone(0);
  EXPECT_THAT(GetLockedCaseError(farm, "exit 3"), HasSubstr("status 3"));
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);

  Json result = farm.RunCliJson({"exec", "--lock-clocks", "--timeout", "1s", "--", "sleep", "99"})
                    .GetOnlyResult();
  EXPECT_EQ(result["status"], "TIMEOUT");
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);

  const std::string job = StartLockedBlockingJob(farm, phone);
  farm.RunCliChecked({"cancel", job});
  EXPECT_EQ(farm.RunCliJson({"watch", job}).GetOnlyResult()["status"], "CANCELLED");
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);
}

FARM_TEST(ClockLock, RestoredWithoutDaemon, "phone+sysfs=rw") {
  const Phone phone(0);
  StartLockedBlockingJob(farm, phone);
  farm.StopDaemon(SIGKILL);
  BlockingCommand(phone).Unblock();
  WaitUntil("the limits are restored", [&] { return ReadBigLimits(phone) == kDefaultLimits; });
}

FARM_TEST(ClockLock, RestoredOnSigterm, "phone+sysfs=rw") {
  const Phone phone(0);
  StartLockedBlockingJob(farm, phone);
  farm.StopDaemon(SIGKILL);
  phone.SignalProcess("paddock-agent", SIGTERM);
  WaitUntil("the agent has exited", [&] { return phone.FindProcesses("paddock-agent").empty(); });
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);
}

FARM_TEST(ClockLock, RestoredByNextAgent, "phone+sysfs=rw") {
  const Phone phone(0);
  const std::string job = StartLockedBlockingJob(farm, phone);
  farm.StopDaemon(SIGKILL);
  phone.SignalProcess("paddock-agent", SIGKILL);
  WaitUntil("the agent has exited", [&] { return phone.FindProcesses("paddock-agent").empty(); });
  EXPECT_EQ(ReadBigLimits(phone), kLockedLimits);
  BlockingCommand(phone).Unblock();
  // The second attempt would record an unrestored lock as the original limits.
  EXPECT_EQ(farm.RunCliChecked({"watch", job}).GetOnlyResult()["attempt"], 2);
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);
}

FARM_TEST(ClockLock, OnlyCurrentBootJournalIsReplayed, "phone+sysfs=rw,phone+sysfs=rw") {
  const Phone rebooted(0);
  const Phone same_boot(1);
  for (const Phone& phone : {rebooted, same_boot}) {
    create_directories(phone.GetHostPath(kJournalFile).parent_path());
    phone.Write(kJournalFile,
                "boot " + same_boot.Read("/boot_id") + "cpufreq 0 1 400000 2900000 0\n");
  }
  farm.RunCliChecked({"devices"});
  EXPECT_EQ(ReadBigLimits(same_boot), "400000\n2900000\n");
  EXPECT_EQ(ReadBigLimits(rebooted), kDefaultLimits);
  EXPECT_FALSE(exists(rebooted.GetHostPath(kJournalFile)));
}

FARM_TEST(ClockLock, SupportsAospAndMagiskSu, "phone+sysfs=rw") {
  const Phone phone(0);
  for (const std::string& su_preamble : {kAospSu, kMagiskSu}) {
    InstallSu(phone, su_preamble);
    Json result = farm.RunCliChecked(BuildLockedExec(kPrintLimits)).GetOnlyResult();
    EXPECT_EQ(result["stdout"], kLockedLimits);
    EXPECT_EQ(result["conditions"]["clock_lock"]["method"], "su");
    EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);
  }
}

FARM_TEST(ClockLock, CancelInterruptsBlockedSu, "1") {
  const Phone phone(0);
  InstallScript(phone, "su", "sleep 9999");
  const std::string job = farm.SubmitDetached(BuildLockedExec("true"));
  phone.WaitForProcess("sleep 9999");
  farm.RunCliChecked({"cancel", job});
  EXPECT_EQ(farm.RunCliJson({"watch", job}).GetOnlyResult()["status"], "CANCELLED");
  EXPECT_THAT(phone.FindProcesses("sleep 9999"), IsEmpty());
}

FARM_TEST(ClockLock, ThermalCapIsNotRestored, "phone+sysfs=rw") {
  const Phone phone(0);
  phone.Write(kBigMaxFrequencyPath, "2000000\n");
  InstallSu(phone, kAospSu,
            "cat " + kBigMaxFrequencyPath + " >/data/local/tmp/requested; [ $(cat " +
                kBigMaxFrequencyPath + ") -le 2000000 ] || echo 2000000 >" + kBigMaxFrequencyPath);
  EXPECT_EQ(farm.RunCliChecked(BuildLockedExec(kPrintLimits)).GetOnlyResult()["stdout"],
            kLockedLimits);
  EXPECT_EQ(phone.Read("/data/local/tmp/requested"), "3000000\n");
}

FARM_TEST(ClockLock, IneffectiveLockFailsCase, "phone+sysfs=rw") {
  const Phone phone(0);
  EXPECT_THAT(GetLockedCaseError(farm, "echo 3000000 >" + kBigMaxFrequencyPath),
              HasSubstr("overridden during the run"));
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);

  InstallSu(phone, kAospSu, "echo 3000000 >" + kBigMaxFrequencyPath);
  EXPECT_THAT(GetLockedCaseError(farm), AllOf(HasSubstr("was not applied"),
                                              HasSubstr("CPU 1 has limits of 1500 to 3000 MHz")));
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);
}

FARM_TEST(ClockLock, FailedRestoreStaysJournaledAndBlocksCases, "phone+sysfs=rw") {
  const Phone phone(0);
  const std::string deny_flag_path = "/data/local/tmp/denied";
  InstallSu(phone, "[ ! -e " + deny_flag_path + " ] || exit 1; " + kAospSu);
  farm.RunCliChecked(BuildLockedExec("touch " + deny_flag_path));
  EXPECT_THAT(phone.Read("/data/local/tmp/paddock/agent.log"), HasSubstr("cannot restore"));
  EXPECT_THAT(phone.Read(kJournalFile), HasSubstr("300000 3000000"));
  EXPECT_THAT(farm.RunCliJson({"exec", "--", "true"}).GetOnlyResult().value("error", ""),
              HasSubstr("cannot be undone"));

  std::filesystem::remove(phone.GetHostPath(deny_flag_path));
  EXPECT_EQ(farm.RunCliChecked({"exec", "--", "sh", "-c", kPrintLimits}).GetOnlyResult()["stdout"],
            kDefaultLimits);
}

FARM_TEST(ClockLock, FallsBackToFixedPerformanceMode, "phone+sysfs=rw") {
  const Phone phone(0);
  const std::string mode = "'power set-fixed-performance-mode-enabled ";
  const auto set_limits = [&](const std::string& min_khz, const std::string& max_khz) {
    return WrapWithWriteAccess(phone, "echo " + min_khz + " >" + kBigMinFrequencyPath + "; echo " +
                                          max_khz + " >" + kBigMaxFrequencyPath);
  };
  InstallCmd(phone, mode + "true') " + set_limits("1200000", "1200000") + ";;\n" + mode +
                        "false') " + set_limits("300000", "3000000") + ";;");
  Json result = farm.RunCliChecked(BuildLockedExec("sleep 0.3")).GetOnlyResult();
  EXPECT_EQ(result["conditions"]["clock_lock"], Json::parse(R"(
      {"method": "fixed-performance-mode", "policies": [{"cpus": [1], "khz": 1200000}]})"));
  EXPECT_EQ(result["valid"], true) << result["findings"];
  EXPECT_EQ(ReadBigLimits(phone), kDefaultLimits);

  // An input boost changes the floor, although the mode has no effect.
  InstallCmd(phone, mode + "true') " + set_limits("1200000", "3000000") + ";;\n" + mode +
                        "false') " + set_limits("300000", "3000000") + ";;");
  EXPECT_THAT(GetLockedCaseError(farm), HasSubstr("did not fix the clock"));

  InstallCmd(phone, mode + "'*) ;;");
  EXPECT_THAT(GetLockedCaseError(farm), HasSubstr("had no effect"));
  EXPECT_THAT(phone.Read(kCmdLogPath), ::testing::EndsWith("enabled false\n"));
}

FARM_TEST(ClockLock, NoLockMethodFailsWithRemedy, "1") {
  std::filesystem::remove(Phone(0).GetHostPath("/bin/su"));
  EXPECT_THAT(GetLockedCaseError(farm),
              AllOf(HasSubstr("su was not found"), HasSubstr("adb root")));
  InstallScript(Phone(0), "su", "echo Permission denied >&2; exit 1");
  InstallCmd(Phone(0), "");
  EXPECT_THAT(GetLockedCaseError(farm),
              AllOf(HasSubstr("Permission denied"), HasSubstr("Unknown command")));
  EXPECT_FALSE(exists(Phone(0).GetHostPath(kJournalFile)));
}

FARM_TEST(WakeLock, KernelLockHasTimeoutAndIsReleased, "phone+sysfs=rw") {
  const Phone phone(0);
  create_directories(phone.GetHostPath("/sys/power"));
  phone.Write("/sys/power/wake_lock", "");
  phone.Write("/sys/power/wake_unlock", "");
  Json result =
      farm.RunCliChecked({"exec", "--", "cat", "/sys/power/wake_lock", "/sys/power/wake_unlock"})
          .GetOnlyResult();
  EXPECT_EQ(result["conditions"]["kept_awake_by"], "/sys/power/wake_lock");
  EXPECT_THAT(result.value("stdout", ""), ::testing::MatchesRegex("paddock [0-9]{11,}\n"));
  WaitUntil("the wake lock is released",
            [&] { return phone.Read("/sys/power/wake_unlock") == "paddock\n"; });
}

FARM_TEST(WakeLock, AndroidLockSpansCasesAndIsReleasedAfterAgentCrash, "1") {
  const Phone phone(0);
  const std::string list = "power set-wakelock list\n";
  const std::string acquire = "power set-wakelock acquire PARTIAL_WAKE_LOCK\n";
  const std::string release = "power set-wakelock release PARTIAL_WAKE_LOCK\n";
  InstallCmd(phone, "'power set-wakelock '*) echo Wakelocks:;;");
  for (Json& result : farm.RunCliChecked({"exec", "--rounds", "3", "--", "true"}).GetResults(3)) {
    EXPECT_EQ(result["conditions"]["kept_awake_by"], "cmd power set-wakelock");
  }
  const std::string one_cycle = list + acquire + release;
  WaitUntil("the wake lock is released",
            [&] { return phone.Read(kCmdLogPath).ends_with(release); });
  EXPECT_EQ(phone.Read(kCmdLogPath), one_cycle);

  const std::string job =
      farm.SubmitDetached({"exec", "--", "sh", "-c", BlockingCommand::GetScript()});
  BlockingCommand(phone).WaitUntilStarted();
  phone.SignalProcess("paddock-agent", SIGKILL);
  BlockingCommand(phone).Unblock();
  farm.RunCliChecked({"watch", job});
  EXPECT_THAT(phone.Read(kCmdLogPath), StartsWith(one_cycle + one_cycle));
}

FARM_TEST(WakeLock, UnsupportedAndroidIsQueriedOnce, "1") {
  InstallCmd(Phone(0), "");
  for (Json& result : farm.RunCliChecked({"exec", "--rounds", "3", "--", "true"}).GetResults(3)) {
    EXPECT_EQ(result["conditions"].value("kept_awake_by", ""), "");
  }
  EXPECT_EQ(Phone(0).Read(kCmdLogPath), "power set-wakelock list\n");
}

}  // namespace
}  // namespace paddock::testing
